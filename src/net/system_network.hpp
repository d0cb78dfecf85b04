#pragma once

#include <utility>

#include "net/event_loop.hpp"
#include "net/network.hpp"

// The real Network, over sockets. Tests and the simulation pass in their own.
namespace lifeboat::net {

class SystemNetwork final : public Network {
 public:
  SystemNetwork(EventLoop& loop, Environment environment) : loop_(loop), environment_(std::move(environment)) {}

  Result<std::shared_ptr<HttpClient>> open(const Endpoint& endpoint) override;
  Task<Result<std::string>> run(Command command) override;

 private:
  struct KnownContext;

  EventLoop& loop_;
  Environment environment_;
  std::vector<std::shared_ptr<KnownContext>> contexts_;
};

}  // namespace lifeboat::net
