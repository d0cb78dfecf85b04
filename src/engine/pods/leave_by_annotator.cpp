#include "engine/pods/leave_by_annotator.hpp"

#include "engine/pods/sweeps.hpp"
#include "kube/paging.hpp"
#include "runtime/backoff.hpp"
#include "store/eviction.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {

LeaveByAnnotator::LeaveByAnnotator(NodeContext& context)
    : context_(context),
      work_(context.services.loop, 8, [this](std::string uid) { return annotate(std::move(uid)); }) {}

void LeaveByAnnotator::carry_out(const Node& stored, const Plan& plan) {
  std::map<std::string, Annotation> wanted;
  // Only once the record says so, or a crash would leave the annotations for good.
  if (stored.record && stored.record->has_annotated_pods) {
    for (const auto& [pod, leave_by] : plan.pods.leave_by) {
      if (const auto known = leave_by_.find(pod->uid); known == leave_by_.end() || known->second.leave_by != leave_by) {
        work_.add(pod->uid);
      }
      wanted.try_emplace(pod->uid, *pod, leave_by);
    }
  }
  leave_by_ = std::move(wanted);
  wants_removal_ = plan.removes_leave_by || (has_annotated_ && plan.resolved.held < Action::Drain);
  if (plan.drains()) {
    removal_.cancel();
    is_removed_ = false;
  } else if (is_removing() && unanswered_ == 0 && removal_.size() == 0) {
    removal_.spawn(remove_all());
  }
}

// Re-read the Node first. If the drain has ended, nothing would ever remove this pod's leave-by annotation.
Task<bool> LeaveByAnnotator::is_still_draining() {
  const Services& services = context_.services;
  if (services.loop.now() >= read_again_at_ && co_await services.refresh_node(context_.node_name)) {
    read_again_at_ = services.loop.now() + 1s;
  }
  const Node* node = services.nodes.find(context_.node_name);
  co_return node != nullptr && node->is_being_drained();
}

Task<WorkQueue::Pass> LeaveByAnnotator::annotate(std::string uid) {
  if (leave_by_.contains(uid) && !co_await is_still_draining()) {
    co_return WorkQueue::Pass(1s);
  }
  const auto annotation = leave_by_.find(uid);
  if (annotation == leave_by_.end()) {
    co_return std::nullopt;
  }
  has_annotated_ = true;
  ++unanswered_;
  const auto reply = co_await context_.services.client.call(
      store::patch_leave_by(annotation->second.pod, annotation->second.leave_by));
  if (--unanswered_ == 0 && wants_removal_) {
    context_.wake();
  }
  if (failures_.note(kube::ignore_not_found(reply))) {
    co_return std::nullopt;
  }
  co_return reply.error().is_refusal() ? WorkQueue::Pass(1min) : fail("{}", reply.error().text());
}

Task<> LeaveByAnnotator::remove_all() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 5s);; co_await loop.sleep(pauses.next(loop))) {
    const auto removed =
        co_await remove_leave_by(context_.services.client, context_.services.effects, {context_.node_name});
    if (failures_.note(removed) || removed.error().is_refusal()) {
      break;
    }
  }
  has_annotated_ = false;
  is_removed_ = true;
  context_.wake();
}

}  // namespace lifeboat::engine
