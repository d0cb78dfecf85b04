#include "core/model/node.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/text.hpp"

namespace lifeboat {

const Notice* Node::find_notice(std::string_view notice) const { return find_by(notices, notice, &Notice::name); }

const Notice* Node::find_event(std::string_view source, std::string_view id) const {
  return find_pointer(notices, [&](const Notice& each) { return each.source == source && each.id == id; });
}

const Operation* Node::find_operation(std::string_view maintenance_uid) const {
  return find_by(operations, maintenance_uid, &Operation::uid);
}

const Operation* Node::maintenance_under_way() const { return find_pointer(maintenances(), &Operation::is_under_way); }

const Operation* Node::operation_under_way() const {
  return find_pointer(operations | std::views::reverse, &Operation::is_under_way);
}

const Notice* Node::find_active(NoticeKind kind) const {
  return find_pointer(notices, [&](const Notice& each) { return each.is_active() && each.kind == kind; });
}

const Notice* Node::batch_notice() const {
  return find_pointer(notices, [](const Notice& each) { return each.is_active() && !each.batch.empty(); });
}

bool Node::is_control_plane() const {
  // The last two are Rancher's.
  return labels.contains("node-role.kubernetes.io/control-plane") ||
         labels.contains("node-role.kubernetes.io/master") || labels.contains("node-role.kubernetes.io/controlplane") ||
         labels.contains("node-role.kubernetes.io/etcd");
}

Action Node::strongest_action() const {
  Action strongest = Action::None;
  for (const Notice& notice : notices) {
    strongest = std::max(strongest, notice.is_active() ? notice.action : Action::None);
  }
  return strongest;
}

bool Node::has_begun_step() const {
  return std::ranges::any_of(
      operations, [](const Operation& each) { return each.step && (each.is_under_way() || each.is_repair()); });
}

const Unreadable* Node::find_unreadable(std::string_view notice) const {
  return find_by(unreadable_notices, notice, &Unreadable::name);
}

const Condition* Node::find_condition(std::string_view type) const {
  return find_by(conditions, type, &Condition::type);
}

bool names_no_cloud(std::string_view provider_id) {
  // Any other may be another cloud's machine, whose private address can be an instance's too.
  constexpr auto distributions = std::to_array<std::string_view>(
      {"k3s://", "rke2://", "kind://", "k0s://", "k3d://", "microk8s://", "talos://", "docker://"});
  return provider_id.empty() ||
         std::ranges::any_of(distributions, [&](std::string_view each) { return provider_id.starts_with(each); });
}

std::string machine_key(std::string_view provider_id) {
  while (provider_id.ends_with('/')) {
    provider_id.remove_suffix(1);
  }
  return to_lower(provider_id.starts_with("aws:") ? provider_id.substr(provider_id.rfind('/') + 1) : provider_id);
}

}  // namespace lifeboat
