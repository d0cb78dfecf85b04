#include "core/maintenance/maintenance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/notices/listing.hpp"

namespace lifeboat {
namespace {

std::string event_of(const Visit& visit) { return visit.uid + " " + format_time(visit.began); }

}  // namespace

bool Maintenance::only_reboots() const {
  return !steps.empty() && std::ranges::all_of(steps, [](const Step& each) { return each.kind == StepKind::Reboot; });
}

bool Maintenance::selects(const Node& node) const {
  return node.labels.match(selector) && (node_names.empty() || std::ranges::binary_search(node_names, node.name));
}

std::optional<Time> Maintenance::cause_on(const Node& node) const {
  std::optional<Time> latest;
  for (const HealthCondition& each : node.health) {
    if (std::ranges::any_of(
            when, [&](const auto& wanted) { return wanted.first == each.type && wanted.second == each.status; })) {
      latest = std::max(latest, std::optional(each.since));
    }
  }
  return latest;
}

bool Maintenance::is_due(const Node& node) const {
  const Visit* visit = node.find_visit(uid);
  if (!is_standing()) {
    return visit == nullptr;
  }
  const auto cause = cause_on(node);
  return cause && (visit == nullptr || (visit->phase == Visit::Phase::Done && visit->cause != cause));
}

const Step* Maintenance::find_step(const std::string& step_name) const {
  const auto found = std::ranges::find(steps, step_name, &Step::name);
  return found == steps.end() ? nullptr : &*found;
}

Visit begin_visit(const Maintenance& maintenance, const Node& node, const std::string& controller, Time now) {
  Visit visit{.uid = maintenance.uid,
              .maintenance = maintenance.name,
              .controller = controller,
              .only_cordons = std::ranges::all_of(maintenance.steps,
                                                  [](const Step& each) { return each.kind == StepKind::Cordon; }),
              .only_reboots = maintenance.only_reboots(),
              .force = maintenance.force,
              .makes_room = maintenance.makes_room,
              .replaces_first = maintenance.replaces_first,
              .began = now,
              .return_timeout = maintenance.return_timeout,
              .cause = maintenance.cause_on(node)};
  std::ranges::transform(maintenance.steps, std::back_inserter(visit.steps_left), &Step::name);
  return visit;
}

const Notice* notice_of(const Node& node, const Visit& visit) {
  const Notice* notice = node.find_event(source_name::maintenance, event_of(visit));
  return notice != nullptr && notice->is_active() ? notice : nullptr;
}

void apply_visit(Node& node, const std::string& uid, const std::optional<Visit>& visit, Time now) {
  const Visit* before = node.find_visit(uid);
  const std::string stored = before != nullptr ? before->stored : "";
  std::erase_if(node.visits, [&](const Visit& each) { return each.uid == uid; });
  const bool holds = visit && visit->holds_node();
  // The visit is what keeps a node from being done twice, so an ended notice need not stay.
  std::erase_if(node.notices, [&](const Notice& each) {
    return each.source == source_name::maintenance && each.id.starts_with(uid + " ") &&
           !(holds && each.is_active() && each.id == event_of(*visit));
  });
  if (!visit) {
    return;
  }
  node.visits.insert(std::ranges::upper_bound(node.visits, uid, {}, &Visit::uid), *visit)->stored = stored;
  if (holds && notice_of(node, *visit) == nullptr) {
    apply_report(
        node,
        {.kind = NoticeKind::Maintenance,
         .source = std::string(source_name::maintenance),
         .id = event_of(*visit),
         .description = fmt::format("Maintenance {} is taking this node through its steps", visit->maintenance),
         .replace_first = visit->replaces_first,
         .make_room = visit->makes_room,
         .cordon_only = visit->only_cordons},
        now);
  }
  for (Notice& each : node.notices) {
    if (&each == notice_of(node, *visit)) {
      each.consent = Consent::to_all(visit->force);
      each.only_reboots = visit->only_reboots;
    }
  }
}

std::string withdraw_visits(Node& node, Time now) {
  for (const Visit& each : node.visits) {
    if (each.is_at_steps() && each.until > now) {
      return fmt::format("Maintenance {} is at the step {} until {}", each.maintenance, each.step_name,
                         format_whole_seconds(*each.until));
    }
  }
  for (const Visit& each : std::vector(node.visits)) {
    if (each.phase != Visit::Phase::Done) {
      apply_visit(node, each.uid,
                  Visit{.uid = each.uid,
                        .maintenance = each.maintenance,
                        .controller = each.controller,
                        .phase = Visit::Phase::Done,
                        .began = each.began,
                        .cause = each.cause,
                        .ended = now,
                        .is_skipped = true},
                  now);
    }
  }
  std::erase_if(node.notices, [](const Notice& each) { return each.kind == NoticeKind::Maintenance; });
  return "";
}

std::string_view describe_phase(const Visit& visit) {
  return visit.is_at_steps() && visit.step ? traits_of(*visit.step).under_way : name_in(visit_phase_names, visit.phase);
}

}  // namespace lifeboat
