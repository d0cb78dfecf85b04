#include "kube/client.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::kube {
namespace {

// Room for all the pods of a full node at once.
constexpr std::size_t most_calls_in_flight = 128;
constexpr std::size_t places_kept_from_evictions = 16;
// The server may ask for 32 s, which is more than a notice can spare.
constexpr std::int64_t longest_pause_seconds = 10;

}  // namespace

Client::Client(Loop& loop, net::Network& network, Config config)
    : loop_(loop),
      network_(network),
      config_(std::move(config)),
      credentials_(loop, network, config_.user),
      clock_(loop),
      gate_(loop, most_calls_in_flight, places_kept_from_evictions) {}

Result<std::unique_ptr<Client>> Client::create(Loop& loop, net::Network& network, Config config) {
  const auto identity = read_identity(config.user);
  if (!identity) {
    return std::unexpected(identity.error());
  }
  auto client = std::make_unique<Client>(loop, network, std::move(config));
  if (const auto opened = client->open_lanes(*identity); !opened) {
    return fail_while("loading the Kubernetes credentials", opened.error());
  }
  return client;
}

// A certificate belongs to a connection, so a new one needs new connections. Requests under way keep their old ones.
Result<> Client::open_lanes(const Identity& identity) {
  net::Endpoint endpoint = config_.endpoint;
  endpoint.tls.client_certificate = identity.certificate;
  endpoint.tls.client_key = identity.key;
  for (auto& lane : lanes_) {
    const auto opened = network_.open(endpoint);
    if (!opened) {
      return std::unexpected(opened.error());
    }
    lane = *opened;
  }
  config_.endpoint = std::move(endpoint);
  return {};
}

Task<Result<net::Response>> Client::send_as(Identity identity, Lane lane, net::Request request) {
  if (const auto& tls = config_.endpoint.tls;
      identity.certificate != tls.client_certificate || identity.key != tls.client_key) {
    if (const auto opened = open_lanes(identity); !opened) {
      credentials_.reject(identity);
      co_return std::unexpected(opened.error());
    }
  }
  if (request.method != "GET" && is_read_only_) {
    co_return fail("this process is to change nothing");
  }
  if (lane == Lane::Calls && request.method != "GET" && may_act_ && !may_act_()) {
    co_return fail("this replica no longer leads");
  }
  request.max_body_bytes = max_reply_bytes;
  request.headers.emplace_back("accept", content_type::json);
  request.headers.emplace_back("user-agent", "lifeboat");
  request.headers.insert(request.headers.end(), config_.user.impersonation.begin(), config_.user.impersonation.end());
  if (!identity.authorization.empty()) {
    request.headers.emplace_back("authorization", identity.authorization);
  }
  const Instant sent = loop_.now();
  const std::shared_ptr<net::HttpClient> http = lanes_.at(std::to_underlying(lane));
  auto response = co_await http->send(std::move(request));
  metrics_.add(metric::api_requests, {"kubernetes", std::to_string(response ? response->status : 0)});
  if (response) {
    probed_ = response->connection_is_probed;
    if (const auto date = parse_http_date(response->header("date"))) {
      clock_.observe(*date, sent);
    }
  }
  co_return response;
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
    gate_.pause(Seconds{std::clamp<std::int64_t>(*seconds, 0, longest_pause_seconds)});
  }
  co_return std::unexpected(std::move(error));
}

Task<ApiResult<json::value>> Client::call(Call call) {
  Gate::Turn turn = co_await take_turn(call.priority);
  co_return co_await this->call(std::move(call), std::move(turn));
}

Task<ApiResult<json::value>> Client::call(Call call, Gate::Turn /*turn*/) {
  co_return co_await call_on(Lane::Calls, std::move(call));
}

Task<ApiResult<json::value>> Client::call_on(Lane lane, Call call) {
  net::Request request{.method = std::move(call.method),
                       .target = std::move(call.path),
                       .body = std::move(call.body),
                       .timeout = call.timeout};
  if (!request.body.empty()) {
    request.headers.emplace_back("content-type", call.content_type);
  }
  const auto response = co_await send(lane, std::move(request));
  if (!response) {
    co_return std::unexpected(response.error());
  }
  auto document = parse_json(response->body);
  if (!document) {
    co_return std::unexpected(ApiError{.message = "the reply is " + document.error().message});
  }
  co_return std::move(*document);
}

Task<ApiResult<>> Client::stream(std::string path, Duration timeout,
                                 std::function<Result<>(std::string_view)> on_body) {
  const auto response =
      co_await send(Lane::Streams, {.target = std::move(path), .timeout = timeout, .on_body = std::move(on_body)});
  if (!response) {
    co_return std::unexpected(response.error());
  }
  co_return {};
}

}  // namespace lifeboat::kube
