#include "cli/drain_job.hpp"

#include <algorithm>

#include "cli/status_view.hpp"
#include "core/report/summary.hpp"
#include "core/stages/conditions.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

// A controller that has not begun by then never will: it may be set to cordon only, or be stuck.
constexpr Duration controller_patience = 10s;

}  // namespace

DrainJob::DrainJob(Context& context, const engine::Services& services, DrainView& view, const Node& node)
    : context_(context),
      services_(services),
      view_(view),
      name_(node.name),
      uid_(node.uid),
      pods_(context.client, context.log,
            {.what = "the node's pods", .path = "/api/v1/pods", .field_selector = "spec.nodeName=" + name_},
            store::decode_pod),
      subscription_(services.nodes.subscribe([this](const Node* changed) {
        if (evacuator_ && changed != nullptr && changed->name == name_) {
          evacuator_->wake();
        }
      })) {}

Task<Result<>> DrainJob::store_notice(std::string controller) {
  kube::Client& client = context_.client;
  const Time now = client.now();
  const auto stored = co_await change_node(client, name_, [&](const Node& node) {
    Node wanted = node;
    request_drain(wanted, context_.manual_drain(context_.settings.deadline), now);
    return node.uid == uid_ ? store::patch_marks(node, wanted) : std::nullopt;
  });
  if (!stored) {
    co_return std::unexpected(stored.error());
  }
  stored_at_ = client.loop().now();
  services_.nodes.absorb(JsonView(*stored));
  const Node node = store::decode_node(JsonView(*stored));
  const Notice* notice = find_manual_notice(node);
  const auto deadline = notice != nullptr ? notice->deadline : std::nullopt;
  view_.say(name_, fmt::format(": draining{}, {}", controller.empty() ? "" : " through controller " + controller,
                               deadline ? "deadline " + countdown(deadline, now).text : "with no deadline"));
  co_return {};
}

Task<Result<bool>> DrainJob::advance(std::string controller) {
  const Node* node = services_.nodes.find(name_);
  if (node == nullptr || node->uid != uid_) {
    view_.note({.node = name_, .phase = "Deleted"});
    view_.end(name_, " has been deleted");
    co_return true;
  }
  if (pods_.state() == kube::CacheState::Forbidden) {
    co_return fail("you may not list the pods of node {}", name_);
  }
  if (!pods_.is_ready()) {
    co_return false;
  }
  if (!stored_at_) {
    const DrainSnapshot before = snapshot_of(*node);
    const auto stored = co_await store_notice(controller);
    if (!stored) {
      co_return std::unexpected(stored.error());
    }
    view_.note(before);
    co_return false;
  }
  const Notice* notice = find_manual_notice(*node);
  if (notice == nullptr) {
    co_return fail("someone has withdrawn the notice of node {}", name_);
  }
  const Duration taken = std::chrono::floor<Duration>(services_.loop.now() - *stored_at_);
  if (!evacuator_ && (controller.empty() || (notice->action != Action::Drain && taken > controller_patience))) {
    evacuator_.emplace(services_, name_, context_.log, engine::Mode{});
  }
  DrainSnapshot snapshot = snapshot_of(*node);
  const bool finished = notice->action == Action::Drain && node->unschedulable && node->progress().finished &&
                        snapshot.pods_left == 0 && (evacuator_ ? evacuator_->is_at_rest() : !says_draining(*node));
  snapshot.phase = snapshot.phase == "Drained" && !finished ? "Draining" : snapshot.phase;
  view_.note(snapshot);
  if (finished) {
    view_.end(name_, " drained in " + brief(taken + 500ms));
  }
  co_return finished;
}

// The pods come from a watch of our own. Why one was refused is known only to whoever asked.
DrainSnapshot DrainJob::snapshot_of(const Node& node) const {
  const Summary summary = summarize(node, context_.policy);
  DrainSnapshot snapshot{.node = name_,
                         .phase = summary.phase.empty() ? "Pending" : std::string(summary.phase),
                         .deadline = summary.deadline,
                         .blockers = evacuator_ ? evacuator_->blockers() : summary.pods.blockers,
                         .last_wait = summary.last_wait};
  Moment moment(context_.client.now());
  for (const auto& [key, pod] : pods_.items()) {
    if (handling_of(pod, context_.policy).treatment != Treatment::Stay && !pod.finished &&
        !is_as_good_as_gone(pod, node, moment)) {
      snapshot.pods[key] = pod.deletion.has_value();
    }
  }
  snapshot.pods_left = snapshot.pods.size();
  std::erase_if(snapshot.blockers, [&](const Blocker& each) { return !snapshot.pods.contains(each.pod); });
  return snapshot;
}

}  // namespace lifeboat::cli
