#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "clouds/aws/credentials.hpp"
#include "clouds/aws/wire.hpp"
#include "runtime/metrics.hpp"

// Debian has no AWS SDK, and Lifeboat needs about a dozen calls. This is what they share: credentials, signing, retries
// and a bound on the calls in flight.
namespace lifeboat::aws {

enum class Service : std::uint8_t { Sqs, Ec2, AutoScaling };

struct Call {
  Service service = Service::Sqs;
  std::string action;
  net::Request request;
  int attempts = 4;
  bool is_idempotent = true;  // If not, it is tried again only where AWS has refused it.
  // For the log: the IAM action where it is not the API's, and what is lost without it.
  std::string_view permission;
  std::string_view feature;
};

// From --aws-region, AWS_DEFAULT_REGION or the profile. Empty if there is none.
std::string configured_region(const Settings& settings, const Environment& environment);

// Signed calls to AWS, with a few retries. It logs failures itself: once, however many callers meet them.
class Client : NonCopyable {
 public:
  struct Dependencies {
    Loop& loop;
    net::Network& network;
    Log log;
    Metrics& metrics;
    Environment environment;
    std::function<Time()> now;
    std::function<void(Time)> on_date = [](Time) {};  // Of each reply.
    std::function<bool()> may_act;                    // As kube::Client::fence.
  };

  // Fails if there is no region. Does not connect.
  static Result<std::unique_ptr<Client>> create(Dependencies dependencies, Settings settings,
                                                const std::optional<net::Url>& queue);
  Client(Dependencies dependencies, Settings settings);

  // The body of a successful reply.
  Task<Answer<std::string>> call(Call call);
  // For the services that take a form. The reply must be that action's.
  Task<Answer<Xml>> query(Call call, Form form);
  // Logs that a successful reply made no sense.
  std::unexpected<Failure> malformed(const Call& call, std::string_view why);

  [[nodiscard]] const std::string& region() const { return region_; }
  [[nodiscard]] Loop& loop() const { return dependencies_.loop; }

 private:
  struct Route {
    net::Url url;
    std::string region;
    std::shared_ptr<net::HttpClient> http;
    std::size_t in_flight = 0;
  };

  Task<Answer<std::string>> attempt(const Call& call);
  FailureLog& failures_of(const Call& call);

  Dependencies dependencies_;
  std::string region_;
  Credentials credentials_;
  std::array<Route, 3> routes_;
  Signal call_ended_;
  std::map<std::string, FailureLog> failure_logs_;
};

}  // namespace lifeboat::aws
