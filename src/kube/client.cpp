#include "kube/client.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "kube/request_queue.hpp"

namespace lifeboat::kube {
namespace {

// The API server itself gives a request up after a minute.
constexpr Duration longest_timeout = 65s;
constexpr Duration time_between_date_checks = 10s;
// The server may ask for 32 s, which is more than a notice can spare.
constexpr std::int64_t longest_pause_seconds = 10;

net::Request request_of(Call call) {
  net::Request request{.method = std::move(call.method),
                       .target = std::move(call.path),
                       .body = std::move(call.body),
                       .timeout = call.timeout};
  request.is_idempotent = call.is_idempotent || request.method != "POST";
  if (!request.body.empty()) {
    request.headers.emplace_back("content-type", call.content_type);
  }
  return request;
}

ApiResult<json::value> document_of(const ApiResult<net::Response>& response) {
  RETURN_IF_ERROR(response);
  auto document = parse_json(response->body);
  if (!document) {
    return std::unexpected(ApiError{.message = "the reply is " + document.error().message});
  }
  return std::move(*document);
}

}  // namespace

Client::Client(Loop& loop, net::Network& network, Config config)
    : loop_(loop),
      network_(network),
      config_(std::move(config)),
      credentials_(loop, network, config_.user),
      clock_(loop, config_.is_for_command),
      queue_(loop) {
  tasks_.spawn(follow_disputed_date());
}

Result<std::unique_ptr<Client>> Client::create(Loop& loop, net::Network& network, Config config) {
  const auto identity = read_identity(config.user);
  RETURN_IF_ERROR(identity);
  auto client = std::make_unique<Client>(loop, network, std::move(config));
  RETURN_IF_ERROR_WHILE("loading the Kubernetes credentials", client->open_lanes(*identity));
  return client;
}

// A certificate belongs to a connection, so a new one needs new connections. Requests under way keep their old ones.
Result<> Client::open_lanes(const Identity& identity) {
  net::Endpoint endpoint = config_.endpoint;
  endpoint.tls.client_certificate = identity.certificate;
  endpoint.tls.client_key = identity.key;
  for (auto& lane : lanes_) {
    const auto opened = network_.open(endpoint);
    RETURN_IF_ERROR(opened);
    lane = *opened;
  }
  config_.endpoint = std::move(endpoint);
  return {};
}

bool Client::may_write_to(std::string_view target) const {
  return !is_read_only_ || target.ends_with(fmt::format("?{}", dry_run_parameter)) ||
         std::ranges::any_of(writable_, [&](const std::string& path) { return target.starts_with(path); });
}

Task<Result<net::Response>> Client::send_as(Identity identity, Lane lane, net::Request request) {
  if (const auto& tls = config_.endpoint.tls;
      identity.certificate != tls.client_certificate || identity.key != tls.client_key) {
    if (const auto opened = open_lanes(identity); !opened) {
      credentials_.reject(identity);
      co_return std::unexpected(opened.error());
    }
  }
  if (request.method != "GET" && !may_write_to(request.target)) {
    co_return fail("this process is to change nothing");
  }
  if (lane == Lane::Calls && request.method != "GET" && may_act_ && !may_act_()) {
    co_return fail("this replica no longer leads");
  }
  request.max_body_bytes = max_reply_bytes;
  request.headers.emplace_back("accept", "application/json");
  request.headers.emplace_back("user-agent", "lifeboat");
  request.headers.insert(request.headers.end(), config_.user.impersonation.begin(), config_.user.impersonation.end());
  if (!identity.authorization.empty()) {
    request.headers.emplace_back("authorization", identity.authorization);
  }
  const Instant sent = loop_.now();
  const std::shared_ptr<net::HttpClient> http = lanes_.at(std::to_underlying(lane));
  net::Headers headers = request.headers;
  auto response = co_await http->send(std::move(request));
  metrics_.add(metric::api_requests, {"kubernetes", std::to_string(response ? response->status : 0)});
  if (response) {
    probed_ = response->connection_is_probed;
    co_await check_date(*response, sent, *http, std::move(headers));
    date_disputed_.notify();
  }
  co_return response;
}

// Whoever gets this reply will act on the time, so a Date that is in doubt is confirmed or refuted first.
Task<> Client::check_date(const net::Response& response, Instant sent, net::HttpClient& http, net::Headers headers) {
  const auto observe = [this](const net::Response& reply, Instant asked) {
    const auto date = parse_http_date(reply.header("date"));
    if (date) {
      clock_.observe(*date, asked);
    }
    return date.has_value();
  };
  if (!observe(response, sent) || !clock_.is_in_doubt() || loop_.now() < next_date_check_) {
    co_return;
  }
  for (int asked = 1; asked < replies_to_agree && clock_.is_in_doubt(); ++asked) {
    sent = loop_.now();
    const auto reply = co_await http.send({.target = "/version", .headers = headers, .timeout = 2s});
    if (!reply || !observe(*reply, sent)) {
      break;
    }
  }
  next_date_check_ = loop_.now() + time_between_date_checks;
}

// An idle agent gets no other reply for minutes.
Task<> Client::follow_disputed_date() {
  for (;;) {
    while (!clock_.is_disputed()) {
      co_await date_disputed_.wait();
    }
    co_await loop_.sleep(time_between_date_checks);
    static_cast<void>(co_await send(Lane::Calls, {.target = "/version"}));
  }
}

Task<ApiResult<net::Response>> Client::send(Lane lane, net::Request request) {
  const auto identity = co_await credentials_.current();
  if (!identity) {
    co_return std::unexpected(ApiError{.message = identity.error().message});
  }
  auto response = co_await send_as(*identity, lane, request);
  if (response && response->status == 401) {
    credentials_.reject(*identity);
    if (const auto renewed = co_await credentials_.current(); renewed && *renewed != *identity) {
      response = co_await send_as(*renewed, lane, request);
    }
  }
  if (!response) {
    co_return std::unexpected(ApiError{.message = response.error().message});
  }
  if (response->ok()) {
    co_return std::move(*response);
  }
  ApiError error = ApiError::from_reply(response->status, response->body);
  if (const auto seconds = parse_integer(response->header("retry-after")); seconds && error.is_throttling()) {
    error.retry_after = Seconds{std::clamp<std::int64_t>(*seconds, 0, longest_pause_seconds)};
  }
  co_return std::unexpected(std::move(error));
}

Task<ApiResult<net::Response>> Client::send_in_turn(net::Request request, RequestQueue::Turn& turn) {
  co_await turn.wait();
  if (turn.is_slow()) {
    request.timeout = std::max(request.timeout, longest_timeout);
  }
  if (config_.request_timeout > 0s) {
    request.timeout = config_.request_timeout;
  }
  const Instant limit = loop_.now() + request.timeout;
  auto response = co_await send(Lane::Calls, std::move(request));
  if (response) {
    turn.report({.was_served = true});
  } else {
    const ApiError& error = response.error();
    turn.report({.was_served = error.code != 0 && error.code < 500 && !error.is_throttling(),
                 .timed_out = loop_.now() >= limit,
                 .pause = error.retry_after});
  }
  co_return response;
}

Task<ApiResult<json::value>> Client::call(Call call) {
  RequestQueue::Turn turn(queue_, class_of(call.method, call.path), call.priority);
  co_await turn.wait();
  co_return co_await this->call(std::move(call), turn);
}

Task<ApiResult<json::value>> Client::call(Call call, RequestQueue::Turn& turn) {
  co_return document_of(co_await send_in_turn(request_of(std::move(call)), turn));
}

Task<ApiResult<std::vector<std::string>>> Client::dry_run(Call call) {
  RequestQueue::Turn turn(queue_, class_of(call.method, call.path), call.priority);
  call.path += fmt::format("?{}", dry_run_parameter);
  const auto response = co_await send_in_turn(request_of(std::move(call)), turn);
  CO_RETURN_IF_ERROR(response);
  std::vector<std::string> warnings;
  for (const auto& [name, value] : response->headers) {
    if (name == "warning") {
      warnings.push_back(value);
    }
  }
  co_return warnings;
}

Task<ApiResult<>> Client::call_in_pieces(Call call, BodySink on_body) {
  RequestQueue::Turn turn(queue_, class_of(call.method, call.path), call.priority);
  net::Request request = request_of(std::move(call));
  request.on_body = std::move(on_body);
  const auto response = co_await send_in_turn(std::move(request), turn);
  co_return response ? ApiResult<>() : std::unexpected(response.error());
}

Task<ApiResult<json::value>> Client::call_for_lease(Call call) {
  co_return document_of(co_await send(Lane::Lease, request_of(std::move(call))));
}

Task<ApiResult<json::value>> Client::call_as_any_replica(Call call) {
  co_return document_of(co_await send(Lane::AnyReplica, request_of(std::move(call))));
}

Task<ApiResult<>> Client::stream(std::string path, Duration timeout, BodySink on_body) {
  const auto response =
      co_await send(Lane::Streams, {.target = std::move(path), .timeout = timeout, .on_body = std::move(on_body)});
  CO_RETURN_IF_ERROR(response);
  co_return {};
}

}  // namespace lifeboat::kube
