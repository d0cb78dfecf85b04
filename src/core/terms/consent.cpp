#include "core/terms/consent.hpp"

namespace lifeboat {
namespace {

Consent consent_by(const Notice& notice, const Node& node) {
  // A node is not Ready while it reboots, which does not make it dead.
  const auto unless_dead = [&](bool is_dead) {
    return is_dead && !notice.only_reboots ? Consent::to_all() : notice.consent;
  };
  switch (notice.kind) {
    case NoticeKind::Repair:
      return unless_dead(node.readiness != Readiness::Ready);
    case NoticeKind::Manual:
    case NoticeKind::Maintenance:
      return unless_dead(node.readiness == Readiness::Unreachable);
    case NoticeKind::SpotInterruption:
    case NoticeKind::RebalanceRecommendation:
    case NoticeKind::ScheduledEvent:
    case NoticeKind::StateChange:
    case NoticeKind::ASGLifecycle:
    case NoticeKind::MachineDeletion:
      return Consent::to_all();
  }
  assert_exhaustive();
}

}  // namespace

void add_consent(PodRules& rules, const Node& node) {
  rules.consent = {};
  rules.only_reboots = node.is_being_drained();
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && notice.action == Action::Drain) {
      rules.consent.add(consent_by(notice, node));
      rules.only_reboots = rules.only_reboots && notice.only_reboots;
    }
  }
}

}  // namespace lifeboat
