#include "controllers/maintenance/maintenance_reporter.hpp"

#include "controllers/operation_store.hpp"
#include "core/maintenance/pool_health.hpp"
#include "store/custom_resources.hpp"
#include "store/objects.hpp"

namespace lifeboat::maintenance {
namespace {

struct News {
  KubeEvent event;
  std::string key;             // It is told once while this stays the same.
  std::string_view stored_as;  // If a person is needed: the condition or the phase that says so in the status.
};

std::vector<News> news_of(const PoolReport& report) {
  using enum PoolReport::Phase;
  const std::optional<Hold>& hold = report.admission.hold;
  std::vector<News> news;
  const auto add = [&](std::string_view state, std::string_view verb, const std::string& text, bool needs_person) {
    if (!text.empty()) {
      news.push_back({.event = {.reason = fmt::format("Maintenance{}", state),
                                .message = fmt::format("Maintenance {} {}: {}", report.maintenance->name, verb, text),
                                .warning = needs_person},
                      .key = std::string(state),
                      .stored_as = needs_person ? state : ""});
    }
  };
  add("Complete", "is complete", report.phase == Complete ? describe_progress(report) : "", false);
  add("Incomplete", "has ended incomplete", report.phase == Incomplete ? describe_progress(report) : "", true);
  add("Halted", "has halted", describe_halt(report), true);
  add("Stalled", "has stalled", describe_stall(report), true);
  add("Overdue", "is overdue", describe_overdue(report), true);
  // Waiting for the nodes under way is what a Maintenance does all the time.
  if (hold && report.phase == Waiting) {
    add("Held", fmt::format("is held ({})", name_of(hold->reason)), hold->message, false);
    news.back().key = name_of(hold->reason);
    news.back().event.warning =
        hold->reason == HoldReason::InvalidSpec || hold->reason == HoldReason::MissingPrerequisite;
  }
  return news;
}

// Then an earlier leader has told of it.
bool is_in_status(const Maintenance& maintenance, std::string_view state) {
  const json::value status = parse_json(maintenance.status).value_or(nullptr);
  return JsonView(status)["phase"].text() == state || store::status_of(JsonView(status)["conditions"], state) == "True";
}

}  // namespace

MaintenanceReporter::MaintenanceReporter(const providers::Services& services, kube::Cache<Maintenance>& maintenances)
    : services_(services), statuses_(services.client, services.effects, services.log, "Maintenance", maintenances) {
  measure({});
}

void MaintenanceReporter::publish(const std::vector<PoolReport>& reports) {
  std::set<std::string> reported;
  for (const PoolReport& report : reports) {
    for (const auto& [event, key, stored_as] : news_of(report)) {
      const bool is_new = !reported_.contains(*reported.insert(report.maintenance->uid + key).first);
      if (is_new && (stored_as.empty() || !is_in_status(*report.maintenance, stored_as))) {
        announce(*report.maintenance, event, !stored_as.empty());
      }
    }
    statuses_.write(report.maintenance->name, store::status_patch(report, services_.client.now()));
  }
  reported_ = std::move(reported);
  measure(reports);
}

void MaintenanceReporter::announce(const Maintenance& maintenance, const KubeEvent& news, bool needs_person) const {
  services_.log.write(news.warning ? Level::Warning : Level::Info, news.message, {{"reason", news.reason}});
  services_.reporter.record(
      {.api_version = "lifeboat.sh/v1alpha1", .kind = "Maintenance", .name = maintenance.name, .uid = maintenance.uid},
      news);
  if (needs_person) {
    controllers::tell_person(services_, {}, NoticeKind::Maintenance,
                             maintenance.uid + maintenance.resource_version + news.reason, news.message);
  }
}

void MaintenanceReporter::measure(const std::vector<PoolReport>& reports) {
  std::map<std::string_view, std::size_t> nodes = {
      {"waiting", 0}, {"under_way", 0}, {"done", 0}, {"skipped", 0}, {"failed", 0}};
  std::size_t overdue = 0;
  for (const PoolReport& report : reports) {
    overdue += report.overdue.size();
    nodes["waiting"] += report.due.size();
    nodes["skipped"] += report.skipped;
    nodes["under_way"] += report.count_under_way();
    nodes["done"] += report.done;
    nodes["failed"] += report.count_failed();
  }
  Metrics& metrics = services_.client.metrics();
  for (const auto& [state, count] : nodes) {
    metrics.set(metric::maintenance_nodes, static_cast<double>(count), {state});
  }
  metrics.set(metric::maintenance_nodes_overdue, static_cast<double>(overdue));
  metrics.set(metric::maintenances_stalled,
              static_cast<double>(std::ranges::count_if(reports, &PoolReport::is_stalled)));
  metrics.set(metric::maintenances_halted,
              static_cast<double>(std::ranges::count(reports, PoolReport::Phase::Halted, &PoolReport::phase)));
}

}  // namespace lifeboat::maintenance
