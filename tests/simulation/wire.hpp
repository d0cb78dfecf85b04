#pragma once

#include <deque>

#include "api_server.hpp"
#include "aws_api.hpp"
#include "runtime/loop.hpp"

namespace lifeboat::simulation {

struct Dependencies {
  Timeline& timeline;
  const Scenario& scenario;
  Facts& facts;
  ApiServer& api;
  AwsApi& aws;
  // A controller sends a request that only the leader may.
  std::function<void(const std::string& name)> on_leaders_write;
};

// One process's network. It opens no socket: each request goes to a model, by its port, and may meet a fault.
class Wire final : public net::Network {
 public:
  static constexpr std::uint16_t api_port = 6443;
  static constexpr std::uint16_t aws_port = 4566;
  static constexpr std::uint16_t metadata_port = 1338;

  // `instance` is the one whose metadata it can read, if any.
  Wire(Dependencies dependencies, Loop& loop, std::string name, const Instance* instance)
      : around_(std::move(dependencies)), loop_(loop), name_(std::move(name)), instance_(instance) {}

  Result<std::shared_ptr<net::HttpClient>> open(const net::Endpoint& endpoint) override;
  Task<Result<std::string>> run(net::Command /*command*/) override { co_return fail("there are no programs here"); }

  // From the API server.
  void cut_off(Duration length);
  // Every reply takes seconds.
  void slow_down(Duration length);
  // Watches of that kind of object, or of any, fall behind.
  void stall(std::string kind, Duration length);

  std::function<void()> on_crash;  // Never called from within the process's own loop.
  bool is_dying = false;

 private:
  enum class Fault : std::uint8_t;
  class Client;
  struct Inbox;
  using Letter = std::function<void(Inbox&)>;

  Task<Result<net::Response>> send(std::uint16_t port, net::Request request);
  Fault choose_fault(std::uint16_t port, const net::Request& request);

  void dispatch(std::uint16_t port, const std::shared_ptr<Exchange>& exchange, const std::weak_ptr<Inbox>& inbox);
  void arrive(std::uint16_t port, const std::shared_ptr<Exchange>& exchange, const std::weak_ptr<Inbox>& inbox,
              Fault fault);
  void post(const std::weak_ptr<Inbox>& inbox, Letter letter);
  void break_after(const std::weak_ptr<Inbox>& inbox, Duration delay);
  void hang(const std::weak_ptr<Inbox>& inbox, const net::Request& request);
  void excuse(const net::Request& request, Duration length);
  [[nodiscard]] bool is_stalled(std::string_view path) const;

  Dependencies around_;
  Loop& loop_;
  std::string name_;
  const Instance* instance_;
  Time cut_off_until_;
  Time slow_until_;
  Time stalled_since_;
  Time stalled_until_;
  std::string stalled_kind_;
  std::map<std::string, std::deque<Time>> recent_errors_;
};

}  // namespace lifeboat::simulation
