#include "engine/webhook_dispatcher.hpp"

namespace lifeboat::engine {

void WebhookDispatcher::note_sent(Node& node, Time now) const {
  for (Notice& notice : node.notices) {
    if (!notice.webhook_sent && sent_->notices.contains(notice.name)) {
      notice.webhook_sent = now;
    }
  }
}

void WebhookDispatcher::dispatch(const Node& stored, const Situation& situation, const Plan& plan, Time now) {
  constexpr std::size_t most_pods_named = 1000;
  const Services& services = context_.services;
  if (!services.webhook_sender) {
    return;
  }
  const auto is_gone = [&](const std::string& name) { return plan.node.find_notice(name) == nullptr; };
  std::erase_if(dispatched_, is_gone);
  std::erase_if(sent_->notices, is_gone);
  if (!plan.drains()) {
    pods_.clear();
  }
  for (const Pod* pod : situation.workload ? situation.workload->pods : std::vector<const Pod*>{}) {
    if (pods_.size() < most_pods_named && handling_of(*pod, plan.window.rules).treatment != Treatment::Stay) {
      pods_.insert(pod->name);
    }
  }
  const bool succeeded = stored.unschedulable && (!plan.drains() || plan.progress.finished);
  // A drain that begins past its deadline is first given the time to stop the pods.
  const bool is_overdue = plan.progress.deadline_missed || plan.drain_state.is_out_of_time ||
                          (plan.progress.finished && plan.window.soonest_end.value_or(Time::max()) <= now);
  for (const Notice& notice : succeeded || is_overdue ? plan.verdict.causes : std::vector<Notice>{}) {
    if (!notice.webhook_sent && dispatched_.insert(notice.name).second) {
      services.webhook_sender(
          {.node = stored, .notice = notice, .pods = {pods_.begin(), pods_.end()}, .succeeded = succeeded},
          [weak = std::weak_ptr(sent_), name = notice.name] {
            if (const auto sent = weak.lock()) {
              sent->notices.insert(name);
              sent->context->wake();
            }
          });
    }
  }
}

}  // namespace lifeboat::engine
