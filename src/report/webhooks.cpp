#include "report/webhooks.hpp"

#include <utility>

#include "net/crypto.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::report {
namespace {

constexpr std::size_t max_waiting = 2000;
constexpr std::size_t max_in_flight = 8;
constexpr int max_attempts = 6;

}  // namespace

Result<std::unique_ptr<Webhooks>> Webhooks::create(Loop& loop, net::Network& network, const Log& log,
                                                   const WebhookSettings& settings, MakeBody make_body) {
  net::Url server = *settings.url;
  server.path.clear();
  const auto http = network.open({.url = server, .proxy = settings.proxy});
  RETURN_IF_ERROR_WHILE("--webhook-url", http);
  auto webhooks = std::make_unique<Webhooks>(loop, *http, log, settings, std::move(make_body));
  if (!server.user_info.empty()) {
    webhooks->settings_.headers.emplace_back("authorization", "Basic " + net::base64_encode(server.user_info));
  }
  return webhooks;
}

Webhooks::Webhooks(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, WebhookSettings settings,
                   MakeBody make_body)
    : loop_(loop),
      http_(std::move(http)),
      log_(std::move(log)),
      settings_(std::move(settings)),
      make_body_(std::move(make_body)) {}

void Webhooks::send(const DrainResult& result, std::function<void()> done) {
  const Log log = log_.with("node_name", result.node.name);
  const auto body = tasks_.size() < max_waiting ? make_body_(result) : fail("too many are waiting");
  if (body) {
    tasks_.spawn(deliver(*body, log, std::move(done)));
  } else {
    log.warn("Cannot make a webhook", {{"error", body.error().message}});
  }
}

Task<> Webhooks::deliver(std::string body, Log log, std::function<void()> done) {
  Backoff pauses(1s, 16s);
  for (int attempt = 1;; ++attempt) {
    const auto status = co_await post(body);
    if (status && *status / 100 == 2) {
      failures_.resolve();
      log.info("Webhook Success");
      break;
    }
    failures_.report(status ? fmt::format("HTTP {}", *status) : status.error().message);
    if (attempt == max_attempts || (status && *status < 500 && *status != 408 && *status != 429)) {
      log.warn("Giving up on a webhook");
      break;
    }
    co_await loop_.sleep(pauses.next(loop_));
  }
  done();
}

Task<Result<int>> Webhooks::post(std::string body) {
  while (in_flight_ >= max_in_flight) {
    co_await post_ended_.wait();
  }
  ++in_flight_;
  const auto response = co_await http_->send(
      {.method = "POST",
       .target = settings_.url->target.starts_with('/') ? settings_.url->target : "/" + settings_.url->target,
       .headers = settings_.headers,
       .body = std::move(body),
       .timeout = 5s,
       .max_body_bytes = 1UZ << 20U});
  --in_flight_;
  post_ended_.notify_one();
  if (response) {
    co_return response->status;
  }
  // Some services put the secret in the host's name.
  std::string why = response.error().message;
  for (auto found = why.find(settings_.url->host); found != std::string::npos;
       found = why.find(settings_.url->host, found + 3)) {
    why.replace(found, settings_.url->host.size(), "***");
  }
  co_return fail("{}", why);
}

}  // namespace lifeboat::report
