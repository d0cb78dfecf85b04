// The promise about Maintenances: that each node is done once, within the limit, and that none is passed over.

#include <fmt/core.h>

#include <algorithm>

#include "checker.hpp"

namespace lifeboat::simulation {
namespace {

bool has_notice(const Object& node, std::string_view kind) {
  return std::ranges::any_of(notices_on(node), [&](const auto& each) { return each.is_active && each.kind == kind; });
}

bool has_failed(const Object& node) {
  return std::ranges::any_of(node["metadata"]["annotations"].keys(), [&](std::string_view key) {
    return key.starts_with("maintenance.lifeboat.sh/") && node.annotation(key).text().contains(R"("phase":"Failed")");
  });
}

}  // namespace

bool Checker::check_maintenance_step(const std::string& node, const std::string& step) {
  const Object stored = store_.find("nodes", node);
  if (!has_had_notice(node, {"Maintenance"}) || has_notice(stored, "Repair")) {
    return false;
  }
  check_release(node, "a Maintenance takes a step on it", false, step == "Reboot");
  require(!facts_.is_surely_paused(), 6, node + " gets a Maintenance's step during a pause");
  require(steps_taken_.emplace(node, step).second, 11, fmt::format("{} gets the step {} twice", node, step));
  return true;
}

void Checker::check_maintenance(const Change& change) {
  const JsonView spec(scenario_.maintenance);
  const auto count = [this](const auto& holds) {
    return std::ranges::count_if(store_.all("nodes"), [&](const auto& entry) { return holds(entry.second); });
  };
  if (change.kind == "nodes" && has_notice(change.after, "Maintenance") && !has_notice(change.before, "Maintenance") &&
      !has_failed(change.after)) {
    const auto taken = count([](const Object& node) { return has_notice(node, "Maintenance"); });
    require(taken <= spec["maxUnavailable"].integer(), 11, fmt::format("{} nodes are under maintenance", taken));
  }
  if (change.kind != "maintenances" || change.after["status"]["phase"].text() != "Complete") {
    return;
  }
  for (const auto& [name, node] : store_.all("nodes")) {
    const bool was_there =
        node["metadata"]["creationTimestamp"].time() < change.after["metadata"]["creationTimestamp"].time();
    // One that has booted anew for some other reason just then counts as rebooted.
    const bool is_done = steps_taken_.contains({name, "Reboot"}) || cloud_.instance_of(name).boots > 1;
    require(!was_there || is_done || has_failed(node), 11, name + " is passed over, and the Maintenance is complete");
  }
}

}  // namespace lifeboat::simulation
