#include "clouds/aws/metadata_client.hpp"

#include <utility>

#include "core/base/text.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::aws {
namespace {

constexpr Duration metadata_timeout = 2s;
constexpr Seconds token_lifetime = 1h;
// With a hop limit of 1 the token's reply never arrives, and the first polls must not wait out its time limit.
constexpr Duration first_token_timeout = 250ms;
// Between attempts, when nothing needs a token because v1 works.
constexpr Duration token_retry = 1min;

}  // namespace

MetadataClient::MetadataClient(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log)
    : loop_(loop), http_(std::move(http)), log_(std::move(log)) {
  tasks_.spawn(keep_token());
}

Task<Result<std::optional<std::string>>> MetadataClient::get(std::string item) {
  if (token_wanted_ && token_.empty() && !token_failure_) {
    co_await token_settled_.wait_for(first_token_timeout);
  }
  const std::string token = token_;
  auto response = co_await send(item, token);
  if (response && response->status == 401) {
    if (token_ == token) {
      token_.clear();
      token_wanted_ = true;
      token_needed_.notify();
    }
    if (token_wanted_) {
      co_await token_settled_.wait_for(metadata_timeout);
    }
    if (!token_.empty() || !token.empty()) {
      response = co_await send(item, token_);
    }
  }
  CO_RETURN_IF_ERROR(response);
  if (response->status == 200 || response->status == 404) {
    co_return response->status == 200 ? std::optional(std::move(response->body)) : std::nullopt;
  }
  if (response->status == 401 && token_failure_) {
    co_return fail("HTTP 401, and asking for a token gave: {} (a pod needs hostNetwork, or a hop limit of 2)",
                   token_failure_->message);
  }
  co_return fail("HTTP {}", response->status);
}

Task<Result<net::Response>> MetadataClient::send(const std::string& item, std::string token) {
  net::Request request{.target = item.starts_with('/') ? item : "/latest/meta-data/" + item,
                       .timeout = metadata_timeout,
                       .max_body_bytes = max_metadata_bytes};
  if (!token.empty()) {
    request.headers.emplace_back("x-aws-ec2-metadata-token", std::move(token));
  }
  return http_->send(std::move(request));
}

// In the background, so that a token request that hangs holds up no poll.
Task<> MetadataClient::keep_token() {
  Backoff pauses(100ms, 2s);
  for (;;) {
    const Instant began = loop_.now();
    const auto token = co_await fetch_token();
    if (token) {
      token_ = *token;  // After a failure the old one may still be good, and a 401 drops it otherwise.
    } else {
      log_.debug("Reading instance metadata with IMDSv1", {{"error", token.error().message}});
    }
    token_failure_ = token ? std::nullopt : std::optional(token.error());
    token_wanted_ = false;
    token_settled_.notify();
    co_await token_needed_.wait_for(token ? token_lifetime / 2 : token_retry);
    if (loop_.now() - began > 10s) {
      pauses.reset();
    }
    co_await loop_.sleep_until(began + pauses.next(loop_));
  }
}

Task<Result<std::string>> MetadataClient::fetch_token() {
  const auto response = co_await http_->send(
      {.method = "PUT",
       .target = "/latest/api/token",
       .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", std::to_string(token_lifetime.count())}},
       .timeout = metadata_timeout,
       .max_body_bytes = 4096,
       .is_idempotent = true});
  CO_RETURN_IF_ERROR(response);
  if (response->status != 200) {
    co_return fail("HTTP {}", response->status);
  }
  const std::string_view token = trim(response->body);
  if (token.empty() || !net::is_header_value(token)) {
    co_return fail("the reply is not a token");
  }
  co_return std::string(token);
}

}  // namespace lifeboat::aws
