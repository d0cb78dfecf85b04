#include "kube/requests.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::kube {

std::string random_name(std::string_view prefix, Loop& loop) {
  return fmt::format("{}{:08x}", prefix, static_cast<std::uint32_t>(loop.random() * 0x1p32));
}

Task<ApiResult<json::value>> create_once(Client& client, std::string collection_path, json::object object) {
  constexpr int max_attempts = 5;
  const std::string name = JsonView(object["metadata"])["name"].text();
  const Call creation{.method = "POST", .path = collection_path, .body = to_json(object)};
  std::optional<ApiError> unanswered;
  Backoff pauses(200ms, 2s);
  for (int attempt = 1; attempt <= max_attempts; ++attempt) {
    auto reply = co_await client.call(creation);
    if (!reply && reply.error().code == 409 && unanswered) {
      reply = co_await client.call({.path = collection_path + "/" + net::url_encode(name)});
    }
    if (reply || (!unanswered && !reply.error().is_outcome_unknown())) {
      co_return reply;
    }
    unanswered = unanswered.value_or(reply.error());
    co_await client.loop().sleep(pauses.next(client.loop()));
  }
  co_return std::unexpected(*unanswered);
}

}  // namespace lifeboat::kube
