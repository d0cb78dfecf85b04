#include "clouds/aws/client.hpp"

#include <utility>

#include "clouds/aws/endpoints.hpp"
#include "clouds/aws/settings.hpp"
#include "core/base/text.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::aws {
namespace {

struct Protocol {
  std::string_view name;
  std::string_view version;
};

// In the order of Service.
constexpr std::array<Protocol, 3> protocols = {{{"sqs", ""}, {"ec2", "2016-11-15"}, {"autoscaling", "2011-01-01"}}};
// For each service. Its rate limit is shared with everything else in the account.
constexpr std::size_t max_in_flight = 16;
constexpr std::size_t max_reply_bytes = 16UZ << 20U;

const Protocol& protocol_of(Service service) { return protocols.at(std::to_underlying(service)); }

}  // namespace

std::string configured_region(const Settings& settings, const Environment& environment) {
  const std::string given = settings.region.empty() ? environment.get("AWS_DEFAULT_REGION") : settings.region;
  return given.empty() ? load_profile(environment).value_or(Profile{})["region"] : given;
}

Result<std::unique_ptr<Client>> Client::create(Dependencies dependencies, Settings settings,
                                               const std::optional<net::Url>& queue) {
  const std::string queue_region = queue ? region_of_queue(*queue) : "";
  // A queue's own region comes before the ambient ones: EC2's events are delivered where they happen.
  const std::string region = settings.region.empty() && !queue_region.empty()
                                 ? queue_region
                                 : configured_region(settings, dependencies.environment);
  if (!is_region_name(region)) {
    return region.empty() ? fail("the AWS region is not known: pass --aws-region, or set AWS_REGION")
                          : fail("\"{}\" is not an AWS region", excerpt(region, 60));
  }
  settings.region = region;
  auto client = std::make_unique<Client>(std::move(dependencies), settings);
  for (const Service service : {Service::Sqs, Service::Ec2, Service::AutoScaling}) {
    const bool for_queue = service == Service::Sqs && queue;
    Route& route = client->routes_.at(std::to_underlying(service));
    route.region = for_queue && !queue_region.empty() ? queue_region : region;
    const auto url = endpoint_of(protocol_of(service).name, route.region, settings.endpoint,
                                 for_queue ? queue : std::nullopt, client->dependencies_.environment);
    RETURN_IF_ERROR(url);
    route.url = *url;
    const auto http = open_service(client->dependencies_.network, route.url, client->dependencies_.environment);
    RETURN_IF_ERROR_WHILE("preparing to call " + route.url.origin(), http);
    route.http = *http;
  }
  return client;
}

Client::Client(Dependencies dependencies, Settings settings)
    : dependencies_(std::move(dependencies)),
      region_(settings.region),
      credentials_(loop(), dependencies_.network, dependencies_.log, std::move(settings), dependencies_.environment),
      call_ended_(loop()) {}

Task<Answer<std::string>> Client::call(Call call) {
  Backoff pauses(200ms, 2s);
  auto reply = co_await attempt(call);
  const auto is_worth_repeating = [&](const Failure& failure) {
    return failure.kind <= Failure::Kind::BadKeys && (call.is_idempotent || !failure.is_outcome_unknown());
  };
  for (int made = 1; made < call.attempts && !reply && is_worth_repeating(reply.error()); ++made) {
    co_await loop().sleep(pauses.next(loop()));
    reply = co_await attempt(call);
  }
  if (reply || reply.error().kind == Failure::Kind::Absent) {
    failures_of(call).resolve();
  } else if (reply.error().kind == Failure::Kind::Denied) {
    // AWS's own text differs from call to call.
    dependencies_.log.debug("AWS denied a call", {{"error", reply.error().message}});
    reply.error().message = fmt::format("the IAM permission {}:{} is missing, so {}", protocol_of(call.service).name,
                                        call.permission.empty() ? call.action : call.permission, call.feature);
    failures_of(call).report(reply.error().message);
  } else {
    failures_of(call).report(reply.error().message);
  }
  co_return reply;
}

Task<Answer<Xml>> Client::query(Call call, Form form) {
  call.request = form_request(call.action, protocol_of(call.service).version, form);
  const auto reply = co_await this->call(call);
  CO_RETURN_IF_ERROR(reply);
  auto document = parse_xml(*reply);
  if (!document || (*document)->document_element().name() != call.action + "Response") {
    co_return malformed(call, document ? "is about something else" : "is " + document.error().message);
  }
  co_return std::move(*document);
}

std::unexpected<Failure> Client::malformed(const Call& call, std::string_view why) {
  Failure failure{.message = fmt::format("the reply {}", why)};
  failures_of(call).report(failure.message);
  return std::unexpected(std::move(failure));
}

Task<Answer<std::string>> Client::attempt(const Call& call) {
  Route& route = routes_.at(std::to_underlying(call.service));
  while (route.in_flight >= max_in_flight) {
    co_await call_ended_.wait();
  }
  ++route.in_flight;
  const OnExit leave([&] {
    --route.in_flight;
    call_ended_.notify();
  });
  const auto keys = co_await credentials_.current();
  if (!keys || !dependencies_.may_act()) {
    co_return std::unexpected(Failure{.message = keys ? "this replica no longer leads" : "there are no credentials"});
  }
  net::Request request = call.request;
  request.max_body_bytes = max_reply_bytes;
  request.is_idempotent = call.is_idempotent;
  sign(request, route.url, {.service = protocol_of(call.service).name, .region = route.region}, *keys,
       dependencies_.now());
  request.headers.emplace_back("user-agent", "lifeboat");
  auto response = co_await route.http->send(std::move(request));
  dependencies_.metrics.add(metric::api_requests,
                            {protocol_of(call.service).name, std::to_string(response ? response->status : 0)});
  if (!response) {
    co_return std::unexpected(Failure{.message = response.error().message});
  }
  dependencies_.on_date(parse_http_date(response->header("date")).value_or(Time{}));
  if (response->ok()) {
    co_return std::move(response->body);
  }
  Failure failure = read_failure(*response, keys->session_token);
  if (failure.kind == Failure::Kind::BadKeys) {
    credentials_.reject(*keys);
  }
  co_return std::unexpected(std::move(failure));
}

FailureLog& Client::failures_of(const Call& call) {
  return failure_logs_.try_emplace(call.action, loop(), dependencies_.log, "call " + call.action).first->second;
}

}  // namespace lifeboat::aws
