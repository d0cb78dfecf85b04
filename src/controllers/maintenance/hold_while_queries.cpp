#include "controllers/maintenance/hold_while_queries.hpp"

#include "net/crypto.hpp"
#include "runtime/json.hpp"

namespace lifeboat::maintenance {
namespace {

constexpr Duration life_of_answer = 2s;

}  // namespace

std::optional<std::string> objection_in(const Result<net::Response>& reply) {
  if (!reply) {
    return "has no answer: " + reply.error().message;
  }
  const json::value document = parse_json(reply->body).value_or(nullptr);
  const JsonView answer(document);
  const JsonView result = answer["data"]["result"];
  if (!reply->ok() || answer["status"].text() != "success" || !result.is_array()) {
    return fmt::format("has no answer: HTTP {} {}", reply->status, excerpt(answer["error"].text()));
  }
  const std::vector<JsonView> series = result.items();
  const std::string type = answer["data"]["resultType"].text();
  if (type != "vector" && type != "matrix") {
    const bool is_zero = type == "scalar" && series.size() == 2 && series[1].text() == "0";
    return is_zero ? std::nullopt : std::optional("is not 0");
  }
  if (series.empty()) {
    // Thanos and its like say so when a part of their data did not answer.
    const auto warnings = answer["warnings"].texts();
    return warnings.empty() ? std::nullopt : std::optional("has only part of an answer: " + excerpt(warnings.front()));
  }
  return "matches " + excerpt(to_json(series.front()["metric"].copy()));
}

std::map<std::string, Hold> HoldWhileQueries::holds() const {
  std::map<std::string, Hold> all;
  for (const auto& [uid, entry] : entries_) {
    if (entry.hold) {
      all.emplace(uid, *entry.hold);
    }
  }
  return all;
}

bool HoldWhileQueries::is_open(const Maintenance& maintenance) {
  Entry& entry = entries_[maintenance.uid];
  if (maintenance.hold_while.empty()) {
    entry.hold.reset();
    return true;
  }
  if (entry.is_asking) {
    return false;
  }
  if (entry.answered && loop_.now() < *entry.answered + life_of_answer && entry.generation == maintenance.generation) {
    return !entry.hold;
  }
  entry.is_asking = true;
  entry.generation = maintenance.generation;
  tasks_.spawn(ask(maintenance.uid, maintenance.hold_while));
  return false;
}

void HoldWhileQueries::keep_only(const std::set<std::string>& uids) {
  std::erase_if(entries_, [&](const auto& entry) { return !entry.second.is_asking && !uids.contains(entry.first); });
}

Task<> HoldWhileQueries::ask(std::string uid, std::vector<std::string> queries) {
  std::optional<Hold> hold;
  if (!prometheus_.http) {
    hold = Hold{HoldReason::Gate, "holdWhile needs the controller's --prometheus-url"};
  }
  for (auto query = queries.begin(); query != queries.end() && !hold; ++query) {
    net::Request request{.target = "/api/v1/query?query=" + net::url_encode(*query), .max_body_bytes = 1UZ << 20U};
    if (!prometheus_.user_info.empty()) {
      request.headers.emplace_back("authorization", "Basic " + net::base64_encode(prometheus_.user_info));
    }
    if (const auto objection = objection_in(co_await prometheus_.http->send(std::move(request)))) {
      hold = Hold{HoldReason::Gate, fmt::format("in holdWhile, {} {}", excerpt(*query), *objection)};
    }
  }
  Entry& entry = entries_.at(uid);
  entry.hold = std::move(hold);
  entry.answered = loop_.now();
  entry.is_asking = false;
  on_answer_();
}

}  // namespace lifeboat::maintenance
