#include "controllers/maintenance/hold_while_queries.hpp"

#include "net/crypto.hpp"
#include "runtime/files.hpp"
#include "runtime/json.hpp"

namespace lifeboat::maintenance {
namespace {

constexpr Duration life_of_answer = 2s;

// The token is read each time, since the kubelet renews a service account's.
Result<net::Headers> credentials_for(const Prometheus& prometheus) {
  if (!prometheus.http) {
    return fail("holdWhile needs the controller's --prometheus-url");
  }
  if (prometheus.token_file.empty()) {
    return prometheus.user_info.empty()
               ? net::Headers{}
               : net::Headers{{"authorization", "Basic " + net::base64_encode(prometheus.user_info)}};
  }
  const auto text = read_file(prometheus.token_file);
  RETURN_IF_ERROR_WHILE("--prometheus-token-file", text);
  const std::string token(trim(*text));
  if (token.empty() || !net::is_header_value(token)) {
    return fail("--prometheus-token-file does not hold one line with a token");
  }
  return net::Headers{{"authorization", "Bearer " + token}};
}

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
    std::vector<std::string> warnings = answer["warnings"].texts();
    // These are remarks on the query, and not on the data.
    std::erase_if(warnings, [](const std::string& each) {
      return each.starts_with("PromQL info") || each.starts_with("PromQL warning");
    });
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
  const auto headers = credentials_for(prometheus_);
  if (!headers) {
    hold = Hold{HoldReason::Gate, headers.error().message};
  }
  for (auto query = queries.begin(); query != queries.end() && !hold; ++query) {
    net::Request request{
        .target = "/api/v1/query?query=" + net::url_encode(*query), .headers = *headers, .max_body_bytes = 1UZ << 20U};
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
