#include "engine/pods/leave_by_annotator.hpp"

#include "kube/paging.hpp"
#include "net/url.hpp"
#include "runtime/backoff.hpp"
#include "store/eviction.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {

LeaveByAnnotator::LeaveByAnnotator(NodeContext& context)
    : context_(context),
      failures_(context.services.loop, context.log, "tell pods when they must leave by"),
      work_(context.services.loop, 8, [this](std::string uid) { return tell(std::move(uid)); }),
      removal_(context.services.loop, context.failure_handler()) {}

void LeaveByAnnotator::carry_out(const Node& stored, const Plan& plan) {
  std::map<std::string, Annotation> words;
  // Only once the record says so, or a crash would leave the annotations for good.
  if (stored.record && stored.record->has_annotated_pods) {
    for (const auto& [pod, leave_by] : plan.pods.words) {
      if (const auto known = leave_by_.find(pod->uid); known == leave_by_.end() || known->second.leave_by != leave_by) {
        work_.add(pod->uid);
      }
      words.try_emplace(pod->uid, *pod, leave_by);
    }
  }
  leave_by_ = std::move(words);
  wants_removal_ = plan.removes_leave_by || (has_annotated_ && plan.resolved.held < Action::Drain);
  if (plan.drains()) {
    removal_.cancel();
    is_removed_ = false;
  } else if (is_removing() && unanswered_ == 0 && removal_.size() == 0) {
    removal_.spawn(remove_all());
  }
}

// The watch may be behind, and a word that comes after the drain's end has no record to take it back.
Task<bool> LeaveByAnnotator::is_still_draining() {
  const Services& services = context_.services;
  if (services.loop.now() >= read_again_at_) {
    if (const auto reply = co_await services.client.call(store::get_node(context_.node_name))) {
      services.nodes.update_from_response(JsonView(*reply));
      read_again_at_ = services.loop.now() + 1s;
    }
  }
  const Node* node = services.nodes.find(context_.node_name);
  co_return node != nullptr && node->is_being_drained();
}

Task<WorkQueue::Pass> LeaveByAnnotator::tell(std::string uid) {
  if (leave_by_.contains(uid) && !co_await is_still_draining()) {
    co_return WorkQueue::Pass(1s);
  }
  const auto word = leave_by_.find(uid);
  if (word == leave_by_.end()) {
    co_return std::nullopt;
  }
  has_annotated_ = true;
  ++unanswered_;
  const auto reply =
      co_await context_.services.client.call(store::patch_leave_by(word->second.pod, word->second.leave_by));
  if (--unanswered_ == 0 && wants_removal_) {
    context_.wake();
  }
  if (reply || reply.error().code == 404) {
    co_return std::nullopt;
  }
  failures_.report(reply.error().text());
  co_return reply.error().is_refusal() ? WorkQueue::Pass(1min) : fail("{}", reply.error().text());
}

Task<> LeaveByAnnotator::remove_all() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 5s);; co_await loop.sleep(pauses.next(loop))) {
    const auto taken = co_await remove_leave_by(context_.services.client, context_.node_name);
    if (!taken) {
      failures_.report(taken.error().text());
    }
    if (taken || taken.error().is_refusal()) {
      break;
    }
  }
  has_annotated_ = false;
  is_removed_ = true;
  context_.wake();
}

Task<kube::ApiResult<>> remove_leave_by(kube::Client& client, std::string node_name) {
  std::vector<Pod> reported;
  const auto listed = co_await kube::list_objects(
      client, "/api/v1/pods", "&fieldSelector=" + net::url_encode("spec.nodeName=" + node_name), false,
      [&](JsonView object) {
        if (object["metadata"]["annotations"][drain_annotation::leave_by].exists()) {
          reported.push_back(store::decode_pod(object));
        }
      });
  kube::ApiResult<> outcome = listed ? kube::ApiResult<>() : std::unexpected(listed.error());
  for (const Pod& pod : reported) {
    const auto reply = co_await client.call(store::patch_leave_by(pod, std::nullopt));
    if (!reply && reply.error().code != 404) {
      outcome = std::unexpected(reply.error());
    }
  }
  co_return outcome;
}

}  // namespace lifeboat::engine
