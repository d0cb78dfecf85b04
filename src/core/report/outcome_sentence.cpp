#include <fmt/core.h>

#include <map>

#include "core/base/assert.hpp"
#include "core/base/text.hpp"
#include "core/report/events.hpp"

namespace lifeboat {
namespace {

constexpr std::size_t max_workloads_in_sentence = 5;

// In the order of Harm.
constexpr auto harm_phrases = std::to_array<std::string_view>(
    {"deleted past its budget", "deleted without an eviction", "grace period cut short", "still there at the deadline",
     "still there when the node went", "no Ready pod", "nothing re-creates it", "its Job has failed for good"});
static_assert(harm_phrases.size() == harm_names.size());

}  // namespace

std::string describe(const HurtPods& hurt) {
  std::map<std::string, HurtPod> by_workload;
  for (const auto& [name, pod] : hurt) {
    by_workload[fmt::format("{} in {}", pod.workload, name.substr(0, name.find('/')))].harms |= pod.harms;
  }
  std::vector<std::string> phrases;
  for (const auto& [workload, all] : by_workload) {
    if (phrases.size() == max_workloads_in_sentence) {
      phrases.push_back(fmt::format("and {} more", by_workload.size() - phrases.size()));
      break;
    }
    std::vector<std::string> harms;
    for (std::size_t harm = 0; harm < harm_phrases.size(); ++harm) {
      if (all.harms.test(harm)) {
        harms.emplace_back(harm_phrases.at(harm));
      }
    }
    phrases.push_back(fmt::format("{} ({})", workload, join(harms, ", ")));
  }
  return join(phrases, ", ");
}

std::string outcome_sentence(const DrainResult& result) {
  const std::string& node = result.node.name;
  const Operation* operation =
      result.notice.kind == NoticeKind::Maintenance ? result.node.maintenance_under_way() : nullptr;
  const std::string cause = operation != nullptr ? "for Maintenance " + operation->spec_name
                                                 : std::string(traits_of(result.notice.kind).purpose);
  const std::string hurt = result.hurt.empty() ? "" : ", which hurt " + describe(result.hurt);
  switch (result.outcome) {
    case DrainResult::Outcome::Cordoned:
      return fmt::format("Node {} was cordoned {}.", node, cause);
    case DrainResult::Outcome::Drained:
      return hurt.empty()
                 ? fmt::format("Node {} was drained {}, with no budget passed and no grace period cut.", node, cause)
                 : fmt::format("WARNING: node {} was drained {}{}.", node, cause, hurt);
    case DrainResult::Outcome::Overdue:
      return fmt::format("FAILED: node {} was to be drained {}, and still had pods at its deadline{}.", node, cause,
                         hurt);
    case DrainResult::Outcome::NeedsPerson:
      return fmt::format("FAILED: {}{}", node.empty() ? "" : "node " + node + ": ", describe(result.notice));
  }
  assert_exhaustive();
}

}  // namespace lifeboat
