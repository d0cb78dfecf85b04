// The promises about Maintenances: that each node is done once, within the limit, and counts as done only if it is.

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
  // To end a machine again does nothing.
  require(steps_taken_.emplace(node, step).second || step == "Replace", 11,
          fmt::format("{} gets the step {} twice", node, step));
  return true;
}

// A node that has booted anew for some other reason just then counts as rebooted.
void Checker::note_maintenance(const Change& change) {
  const Object& object = change.after;
  if (change.kind == "jobs" && object.status_of("Complete") == "True" && object.name().starts_with("fix-")) {
    steps_seen_through_.emplace(object["spec"]["template"]["spec"]["nodeName"].text(), "fix");
  }
  if (change.kind != "nodes" || !object) {
    return;
  }
  const std::string boot = object["status"]["nodeInfo"]["bootID"].text();
  if (has_notice(object, "Maintenance")) {
    first_boots_.try_emplace(object.name(), boot);
  }
  if (value_at(first_boots_, object.name(), boot) != boot && object.status_of("Ready") == "True") {
    steps_seen_through_.emplace(object.name(), "Reboot");
  }
}

void Checker::check_done(const std::string& node) {
  for (const std::string& step : JsonView(scenario_.maintenance)["steps"].texts()) {
    const Instance& instance = cloud_.instance_of(node);
    const bool is_seen_through = step == "Replace" ? instance.is_ending() : steps_seen_through_.contains({node, step});
    require(is_seen_through || step == "Drain", 13,
            fmt::format("{} counts as done, and has not been through {}", node, step));
  }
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
  if (change.kind != "maintenances") {
    return;
  }
  const std::vector<std::string> done = change.after["status"]["doneNodes"].texts();
  std::ranges::for_each(done, [this](const std::string& name) { check_done(name); });
  if (change.after["status"]["phase"].text() != "Complete") {
    return;
  }
  for (const auto& [name, step] : steps_taken_) {
    require(std::ranges::count(done, name) > 0, 13, name + " is lost in its steps, and the Maintenance is complete");
  }
  for (const auto& [name, node] : store_.all("nodes")) {
    const bool was_there = created(node) < created(change.after);
    require(!was_there || std::ranges::count(done, name) > 0, 11,
            name + " is passed over, and the Maintenance is complete");
  }
}

}  // namespace lifeboat::simulation
