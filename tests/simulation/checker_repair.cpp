// The promises about machines: that none is touched without need, and none is lost.
#include <fmt/core.h>

#include "checker.hpp"
#include "leftovers.hpp"

namespace lifeboat::simulation {

void Checker::on_instance_touched(const Instance& instance, bool ends) {
  const std::string& node = instance.node;
  const bool is_deleted = has_had_notice(node, {"MachineDeletion"});
  if (ends && !is_deleted && JsonView(scenario_.maintenance)["steps"].texts() == std::vector<std::string>{"Replace"} &&
      check_maintenance_step(node, "Replace")) {
    check_replacement(instance);
    return;
  }
  if (!ends && check_maintenance_step(node, "Reboot")) {
    return;
  }
  require(has_had_notice(node, {"Repair", "MachineDeletion"}), 4, node + "'s machine is ended with no notice");
  check_release(node, "its machine is ended", is_deleted, !ends);
  if (ends) {
    check_replacement(instance);
  }
  if (!is_deleted) {
    check_repair_step(instance);
  }
}

void Checker::check_replacement(const Instance& instance) {
  const bool was_asked_for = store_.find("nodes", instance.node).is_deleted() ||
                             (scenario_.repair && scenario_.repair->terminates_ungrouped && !scenario_.has_machines());
  require(instance.is_replaced || instance.is_ending() || was_asked_for, 10,
          instance.node + "'s machine is ended, and nothing will replace it");
}

void Checker::check_repair_step(const Instance& instance) {
  const std::string& node = instance.node;
  const Time known = facts_.known_up_to();
  require(dossiers_.last_within_max_unhealthy() >= known, 6, node + " is repaired while too many nodes are unhealthy");
  require(dossiers_.of(node).last_unhealthy >= known, 4, node + " is repaired after it has recovered");
  require(!facts_.is_surely_paused(), 6, node + " is repaired during a pause");
  require(!store_.find("nodes", node).has_taint(persons_taint), 4, node + " is repaired while a person works on it");
  if (!scenario_.repair) {
    return;
  }
  const auto braked = last_braked_.find(node);
  require(braked == last_braked_.end() ||
              timeline_.now() + facts_.clock_error >= braked->second + scenario_.repair->toleration,
          6, node + " gets no time to recover after the brake has lifted");
  if (instance.number < scenario_.control_planes) {
    require(scenario_.repair->takes_control_plane, 6, node + " is of the control plane, and is repaired unasked");
    const std::string other = fmt::format("node{}", (instance.number + 1) % scenario_.control_planes);
    require(dossiers_.of(other).last_healthy >= known, 6,
            node + " is repaired while the rest of the control plane is down");
  }
}

void Checker::check_job(const Change& change) {
  const std::string node = change.after["spec"]["template"]["spec"]["nodeName"].text();
  const std::string sick = change.after["metadata"]["annotations"]["lifeboat.sh/node"].text();
  require(attempts_.insert(change.after.name()).second, 4, change.after.name() + " is run twice for " + sick);
  if (change.after.name().starts_with("fence-")) {
    require(sick != node, 4, sick + " is to fence itself");
    require(has_had_notice(sick, {"Repair"}), 4, sick + " is fenced with no notice");
    check_release(sick, "it is fenced", true);
    check_repair_step(cloud_.instance_of(sick));
  } else if (!change.after.name().starts_with("fix-") || !check_maintenance_step(node, "fix")) {
    on_instance_touched(cloud_.instance_of(node), false);
  }
}

void Checker::note_brake() {
  const Time now = timeline_.now();
  const bool is_short_circuited = dossiers_.last_within_max_unhealthy() < now - Facts::time_to_catch_up &&
                                  facts_.has_been_quiet_for(2 * Facts::time_to_catch_up);
  for (const auto& [name, node] : store_.all("nodes")) {
    if (dossiers_.of(name).last_unhealthy < now) {
      last_braked_.erase(name);
    } else if (is_short_circuited && dossiers_.of(name).last_healthy < now - Facts::time_to_catch_up) {
      last_braked_[name] = now - 1s;
    }
  }
}

}  // namespace lifeboat::simulation
