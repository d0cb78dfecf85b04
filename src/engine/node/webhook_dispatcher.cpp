#include "engine/node/webhook_dispatcher.hpp"

#include "kube/requests.hpp"

namespace lifeboat::engine {

void WebhookDispatcher::note_sent(Node& node, Time now) const {
  for (Notice& notice : node.notices) {
    if (!notice.webhook_sent && sent_->notices.contains(notice.name)) {
      notice.webhook_sent = now;
      notice.webhook_by = claimant_;
    }
  }
}

void WebhookDispatcher::dispatch(const Node& stored, const NodeSnapshot& snapshot, const Plan& plan, Time now) {
  const Services& services = context_.services;
  if (!services.webhook_sender) {
    return;
  }
  post_what_is_won(stored);
  const auto is_gone = [&](const std::string& name) { return plan.node.find_notice(name) == nullptr; };
  std::erase_if(dispatched_, is_gone);
  std::erase_if(sent_->notices, is_gone);
  note_pods(snapshot, plan);
  const bool succeeded = stored.unschedulable && (!plan.drains() || plan.progress.finished);
  // A drain that begins past its deadline is first given the time to stop the pods.
  const bool is_overdue = plan.progress.deadline_missed || plan.drain_state.is_out_of_time() ||
                          (plan.progress.finished && plan.window.soonest_end.value_or(Time::max()) <= now);
  using enum DrainResult::Outcome;
  const DrainResult::Outcome success = plan.drains() ? Drained : Cordoned;
  bool is_reported = false;
  for (const Notice& notice : succeeded || is_overdue ? plan.resolved.causes : std::vector<Notice>{}) {
    if (notice.webhook_sent || !dispatched_.insert(notice.name).second) {
      continue;
    }
    DrainResult result{.node = stored,
                       .notice = notice,
                       .pods = {pods_.begin(), pods_.end()},
                       .hurt = plan.node.record ? plan.node.record->history.hurt : HurtPods{},
                       .outcome = succeeded ? success : Overdue};
    if (!services.policy.posts_at_most_once) {
      post(std::move(result));
    } else if (is_reported) {  // By the more pressing cause.
      sent_->notices.insert(notice.name);
    } else {
      claim(std::move(result));
      is_reported = true;
    }
  }
}

void WebhookDispatcher::note_pods(const NodeSnapshot& snapshot, const Plan& plan) {
  constexpr std::size_t max_pods_named = 1000;
  if (!plan.drains()) {
    pods_.clear();
  }
  for (const Pod* pod : snapshot.workload ? snapshot.workload->pods : std::vector<const Pod*>{}) {
    if (pods_.size() < max_pods_named && handling_of(*pod, plan.window.rules).treatment != Treatment::Stay) {
      pods_.insert(pod->name);
    }
  }
}

void WebhookDispatcher::post(DrainResult result) {
  const std::string name = result.notice.name;
  context_.services.webhook_sender(std::move(result), [weak = std::weak_ptr(sent_), name] {
    if (const auto sent = weak.lock()) {
      sent->notices.insert(name);
      sent->context->wake();
    }
  });
}

void WebhookDispatcher::claim(DrainResult result) {
  set_if_empty(claimant_, kube::random_name("", context_.services.loop));
  sent_->notices.insert(result.notice.name);
  held_.push_back(std::move(result));
  context_.wake();
}

void WebhookDispatcher::post_what_is_won(const Node& stored) {
  for (DrainResult& result : std::exchange(held_, {})) {
    const Notice* notice = stored.find_notice(result.notice.name);
    if (notice != nullptr && !notice->webhook_sent) {
      held_.push_back(std::move(result));
    } else if (notice == nullptr || notice->webhook_by == claimant_) {
      post(std::move(result));
    }
  }
}

void WebhookDispatcher::post_what_is_held() { post_what_is_won({}); }

}  // namespace lifeboat::engine
