#include "controllers/maintenance/maintenance_reporter.hpp"

#include "store/custom_resources.hpp"

namespace lifeboat::maintenance {
namespace {

// Waiting for the nodes under way is what a Maintenance does all the time.
std::optional<KubeEvent> news_of(const PoolReport& report) {
  const std::string& name = report.maintenance->name;
  const std::optional<Hold>& hold = report.admission.hold;
  if (report.phase == PoolReport::Phase::Complete) {
    return KubeEvent{.reason = "MaintenanceComplete",
                     .message = fmt::format("Maintenance {} is complete: {} of {} done", name, report.done,
                                            count_of(report.nodes, "node"))};
  }
  if (report.phase == PoolReport::Phase::Halted) {
    return KubeEvent{.reason = "MaintenanceHalted",
                     .message = fmt::format("Maintenance {} has halted: {}", name, hold->message),
                     .warning = true};
  }
  if (!hold || report.phase != PoolReport::Phase::Waiting) {
    return std::nullopt;
  }
  return KubeEvent{
      .reason = "MaintenanceHeld",
      .message = fmt::format("Maintenance {} is held ({}): {}", name, name_of(hold->reason), hold->message),
      .warning = hold->reason == HoldReason::InvalidSpec || hold->reason == HoldReason::MissingPrerequisite};
}

}  // namespace

MaintenanceReporter::MaintenanceReporter(const providers::Services& services, kube::Cache<Maintenance>& maintenances)
    : services_(services), statuses_(services.client, services.effects, services.log, "Maintenance", maintenances) {
  measure({});
}

void MaintenanceReporter::publish(const std::vector<PoolReport>& reports) {
  std::map<std::string, std::string> reported;

  for (const PoolReport& report : reports) {
    emit_event(report, reported);
    statuses_.write(report.maintenance->name, store::status_patch(report, services_.client.now()));
  }
  reported_ = std::move(reported);
  measure(reports);
}

void MaintenanceReporter::emit_event(const PoolReport& report, std::map<std::string, std::string>& reported) {
  const Maintenance& maintenance = *report.maintenance;
  const auto news = news_of(report);
  if (!news) {
    return;
  }
  const std::string& key = reported[maintenance.uid] =
      news->reason + std::string(report.admission.hold ? name_of(report.admission.hold->reason) : "");
  if (reported_[maintenance.uid] != key) {
    services_.log.write(news->warning ? Level::Warning : Level::Info, news->message, {{"reason", news->reason}});
    services_.reporter.record({.api_version = "lifeboat.sh/v1alpha1",
                               .kind = "Maintenance",
                               .name = maintenance.name,
                               .uid = maintenance.uid},
                              *news);
  }
}

void MaintenanceReporter::measure(const std::vector<PoolReport>& reports) {
  std::map<std::string_view, std::size_t> nodes = {{"waiting", 0}, {"under_way", 0}, {"done", 0}, {"failed", 0}};
  for (const PoolReport& report : reports) {
    nodes["waiting"] += report.due.size();
    nodes["under_way"] += report.under_way.size();
    nodes["done"] += report.done;
    nodes["failed"] += report.failed.size();
  }
  Metrics& metrics = services_.client.metrics();
  for (const auto& [state, count] : nodes) {
    metrics.set(metric::maintenance_nodes, static_cast<double>(count), {state});
  }
  metrics.set(metric::maintenances_halted,
              static_cast<double>(std::ranges::count(reports, PoolReport::Phase::Halted, &PoolReport::phase)));
}

}  // namespace lifeboat::maintenance
