#include "core/model/notice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

struct KindNames {
  std::string_view name;
  std::string_view short_name;
  std::string_view taint_key;
  bool concerns_own_step = false;
};

constexpr std::string_view own_taint_key = "lifeboat.sh/evacuating";

// In the order of NoticeKind. Where aws-node-termination-handler has a taint, users' tolerations already name it.
constexpr std::array<KindNames, 9> kinds = {{
    {"SpotInterruption", "spot-itn", "aws-node-termination-handler/spot-itn"},
    {"RebalanceRecommendation", "rebalance-recommendation", "aws-node-termination-handler/rebalance-recommendation"},
    {"ScheduledEvent", "scheduled-event", "aws-node-termination-handler/scheduled-maintenance"},
    {"StateChange", "state-change", own_taint_key},
    {"ASGLifecycle", "asg-lifecycle", "aws-node-termination-handler/asg-lifecycle-termination"},
    {"MachineDeletion", "machine-deletion", own_taint_key, true},
    {"Repair", "repair", own_taint_key, true},
    {"Manual", "manual", own_taint_key},
    {"Maintenance", "maintenance", own_taint_key},
}};

const KindNames& names_of(NoticeKind kind) { return kinds.at(std::to_underlying(kind)); }

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  }
  return hash;
}

}  // namespace

std::string_view name_of(NoticeKind kind) { return names_of(kind).name; }

std::string_view short_name_of(NoticeKind kind) { return names_of(kind).short_name; }

std::optional<NoticeKind> parse_notice_kind(std::string_view name) {
  const auto* found = std::ranges::find(kinds, name, &KindNames::name);
  return found == kinds.end() ? std::nullopt : std::optional(static_cast<NoticeKind>(found - kinds.begin()));
}

std::string_view taint_key_of(NoticeKind kind) { return names_of(kind).taint_key; }

bool concerns_own_step(NoticeKind kind) { return names_of(kind).concerns_own_step; }

bool is_reported_again(NoticeKind kind) {
  return kind != NoticeKind::Repair && kind != NoticeKind::Maintenance && kind != NoticeKind::Manual;
}

bool is_notice_taint_key(std::string_view key) {
  return std::ranges::find(kinds, key, &KindNames::taint_key) != kinds.end();
}

std::vector<std::string_view> notice_kind_names() {
  const auto names = kinds | std::views::transform(&KindNames::name);
  return {names.begin(), names.end()};
}

std::string notice_name(NoticeKind kind, std::string_view source, std::string_view id) {
  return fmt::format("{}-{:016x}", names_of(kind).short_name, fnv1a(fmt::format("{}\n{}", source, id)));
}

std::string describe(const Notice& notice) {
  return notice.description.empty() ? std::string(name_of(notice.kind)) : excerpt(notice.description, 512);
}

}  // namespace lifeboat
