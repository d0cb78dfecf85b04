#include "core/terms/resolved_terms.hpp"

namespace lifeboat {
namespace {

Consent consent_by(const Notice& notice, const Node& node) {
  // A node is not Ready while it reboots, which does not make it dead.
  const bool is_dead =
      !notice.only_reboots && (notice.kind == NoticeKind::Repair ? node.readiness != Readiness::Ready
                                                                 : node.readiness == Readiness::Unreachable);
  return is_dead || traits_of(notice.kind).requester <= Requester::Platform ? Consent::to_all() : notice.consent;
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
