#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "net/network.hpp"

namespace lifeboat {

// Answers from a function, and opens no socket.
class FakeNetwork final : public net::Network {
 public:
  using Server = std::function<net::Response(const std::string& url, const net::Request&)>;

  Result<std::shared_ptr<net::HttpClient>> open(const net::Endpoint& endpoint) override {
    return std::make_shared<Client>(*this, endpoint.url.origin() + endpoint.url.path);
  }
  Task<Result<std::string>> run(net::Command /*command*/) override { co_return fail("there are no programs here"); }

  Server server = [](const std::string&, const net::Request&) { return net::Response{.status = 404}; };
  std::vector<std::string> asked;

 private:
  class Client final : public net::HttpClient {
   public:
    Client(FakeNetwork& network, std::string base) : network_(network), base_(std::move(base)) {}

    Task<Result<net::Response>> send(net::Request request) override {
      network_.asked.push_back(base_ + request.target);
      const net::Response response = network_.server(base_ + request.target, request);
      const Result<> taken = request.on_body && response.status == 200 ? request.on_body(response.body) : Result<>();
      co_return taken ? Result<net::Response>(response) : std::unexpected(taken.error());
    }

   private:
    FakeNetwork& network_;
    std::string base_;
  };
};

}  // namespace lifeboat
