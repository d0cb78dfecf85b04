#include "core/model/node.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

template <class T>
const T* find_by(const std::vector<T>& items, std::string T::* field, std::string_view wanted) {
  const auto found = std::ranges::find(items, wanted, field);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Notice* Node::find_notice(std::string_view notice) const { return find_by(notices, &Notice::name, notice); }

const Notice* Node::find_event(std::string_view source, std::string_view id) const {
  const auto found =
      std::ranges::find_if(notices, [&](const Notice& each) { return each.source == source && each.id == id; });
  return found == notices.end() ? nullptr : &*found;
}

const Visit* Node::find_visit(std::string_view maintenance_uid) const {
  return find_by(visits, &Visit::uid, maintenance_uid);
}

const Visit* Node::visit_under_way() const {
  const auto found = std::ranges::find_if(visits, &Visit::is_under_way);
  return found == visits.end() ? nullptr : &*found;
}

bool Node::has_notice(NoticeKind kind) const {
  return std::ranges::any_of(notices, [&](const Notice& each) { return each.is_active() && each.kind == kind; });
}

bool Node::has_taint(std::string_view key) const { return find_by(taints, &Taint::key, key) != nullptr; }

bool Node::is_control_plane() const {
  return labels.contains("node-role.kubernetes.io/control-plane") || labels.contains("node-role.kubernetes.io/master");
}

bool Node::is_being_drained() const {
  return std::ranges::any_of(notices,
                             [](const Notice& each) { return each.is_active() && each.action == Action::Drain; });
}

bool Node::has_begun_step() const {
  const Visit* visit = visit_under_way();
  return (visit != nullptr && visit->step_began) || (episode && episode->step_began);
}

const Unreadable* Node::find_unreadable(std::string_view notice) const {
  return find_by(unreadable_notices, &Unreadable::name, notice);
}

const Condition* Node::find_condition(std::string_view type) const {
  return find_by(conditions, &Condition::type, type);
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
