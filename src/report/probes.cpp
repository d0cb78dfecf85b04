#include "report/console.hpp"
#include "runtime/json.hpp"

namespace lifeboat::report {

net::Response answer_probe(const net::Request& request, std::string_view liveness_path, const Result<>& readiness,
                           const Metrics* metrics) {
  const std::string path = request.target.substr(0, request.target.find('?'));
  if (path == "/metrics" && metrics != nullptr) {
    return {.status = 200,
            .headers = {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}},
            .body = metrics->render()};
  }
  if (path != liveness_path && path != "/readyz") {
    return {.status = 404};
  }
  const bool healthy = path == liveness_path || readiness;
  return {.status = healthy ? 200 : 503,
          .headers = {{"content-type", "application/json"}},
          .body = to_json(json::object{{"health", healthy ? "OK" : readiness.error().message}})};
}

}  // namespace lifeboat::report
