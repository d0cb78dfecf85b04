#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "net/network.hpp"

namespace lifeboat::simulation {

// A request that has reached a modelled server, with the way back to its client.
struct Exchange {
  std::string client;
  net::Request request;
  // Set if what feeds this client's watches has been stuck since then.
  std::optional<Time> stale_since;
  bool is_awaited = true;
  std::function<void(std::string)> stream;
  std::function<void(net::Response)> answer;

  [[nodiscard]] std::string path() const { return request.target.substr(0, request.target.find('?')); }
};

using Parameters = std::map<std::string, std::string, std::less<>>;

// A query, or a form.
Parameters parse_parameters(std::string_view text);
std::string format_http_date(Time time);

}  // namespace lifeboat::simulation
