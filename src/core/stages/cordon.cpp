

#include <algorithm>

#include "core/base/text.hpp"
#include "core/notices/fencing.hpp"
#include "core/stages/conditions.hpp"
#include "core/stages/marks.hpp"
#include "core/stages/stages.hpp"

namespace lifeboat::stages {
namespace {

void note_causes(Node& node, const std::vector<Notice>& causes) {
  std::vector<std::string>& names = node.record->notices;
  std::erase_if(names, [&](const std::string& name) {
    const Unreadable* unreadable = node.find_unreadable(name);
    return node.find_notice(name) == nullptr && (unreadable == nullptr || !unreadable->from_later_release);
  });
  for (const Notice& cause : causes) {
    if (std::ranges::count(names, cause.name) == 0) {
      names.push_back(cause.name);
    }
  }
}

void add_extras(Node& node, const ResolvedTerms& resolved, const MarkStyle& style) {
  const DrainRules& rules = resolved.terms.rules;
  for (const Notice& cause : resolved.causes) {
    if (style.add_labels != nullptr) {
      style.add_labels(node, *node.record, cause);
    }
    if (traits_of(cause.kind).requester == Requester::Lifeboat) {
      keep_autoscalers_off(node);
    }
    if (rules.taint_node && (style.wants_taint == nullptr || style.wants_taint(cause))) {
      add_taint(node, {.key = std::string(traits_of(cause.kind).taint_key),
                       .value = is_label_value(cause.id) ? cause.id : cause.name,
                       .effect = rules.taint_effect});
    }
  }
  if (resolved.drains() && rules.exclude_from_load_balancers) {
    exclude_from_load_balancers(node);
  }
}

}  // namespace

Node cordon(Node node, const ResolvedTerms& resolved, const NodeSnapshot& snapshot, const MarkStyle& style) {
  if (resolved.held < Action::Cordon) {
    return node;
  }
  if (!resolved.causes.empty()) {
    node.record = node.record.copy().value_or(Record{});
    note_causes(node, resolved.causes);
    add_cordon(node);
    if (!snapshot.extra_marks_refused) {
      add_extras(node, resolved, style);
    }
  }
  if (resolved.drains()) {
    claim_drain_conditions(node);
    const Power power = snapshot.power == Power::Unknown && is_back_from_fence(node) ? Power::On : snapshot.power;
    mark_power(node, node.is_fenced() ? Power::Off : power);
  }
  undo_marks_beyond(node, resolved.held);
  return node;
}

}  // namespace lifeboat::stages
