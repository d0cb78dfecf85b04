#include "engine/words_ahead.hpp"

#include "kube/paging.hpp"
#include "net/url.hpp"
#include "runtime/backoff.hpp"
#include "store/eviction.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {

WordsAhead::WordsAhead(NodeContext& context)
    : context_(context),
      failures_(context.services.loop, context.log, "tell pods when they must leave by"),
      telling_(context.services.loop, 8, [this](std::string uid) { return tell(std::move(uid)); }),
      taking_back_(context.services.loop, context.failure_handler()) {}

void WordsAhead::carry_out(const Node& stored, const Plan& plan) {
  std::map<std::string, Word> words;
  // Only once the record says so, or a crash would leave the annotations for good.
  if (stored.record && stored.record->has_told_pods) {
    for (const auto& [pod, leave_by] : plan.pods.words) {
      if (const auto known = words_.find(pod->uid); known == words_.end() || known->second.leave_by != leave_by) {
        telling_.add(pod->uid);
      }
      words.try_emplace(pod->uid, *pod, leave_by);
    }
  }
  words_ = std::move(words);
  is_wanted_back_ = plan.takes_words_back || (has_told_ && plan.verdict.held < Action::Drain);
  if (plan.drains()) {
    taking_back_.cancel();
    are_taken_back_ = false;
  } else if (is_taking_back() && unanswered_ == 0 && taking_back_.size() == 0) {
    taking_back_.spawn(take_back());
  }
}

// The watch may be behind, and a word that comes after the drain's end has no record to take it back.
Task<bool> WordsAhead::is_still_draining() {
  const Services& services = context_.services;
  if (services.loop.now() >= read_again_at_) {
    if (const auto reply = co_await services.client.call(store::get_node(context_.node_name))) {
      services.nodes.absorb(JsonView(*reply));
      read_again_at_ = services.loop.now() + 1s;
    }
  }
  const Node* node = services.nodes.find(context_.node_name);
  co_return node != nullptr && node->is_being_drained();
}

Task<WorkQueue::Pass> WordsAhead::tell(std::string uid) {
  if (words_.contains(uid) && !co_await is_still_draining()) {
    co_return WorkQueue::Pass(1s);
  }
  const auto word = words_.find(uid);
  if (word == words_.end()) {
    co_return std::nullopt;
  }
  has_told_ = true;
  ++unanswered_;
  const auto reply =
      co_await context_.services.client.call(store::tell_to_leave_by(word->second.pod, word->second.leave_by));
  if (--unanswered_ == 0 && is_wanted_back_) {
    context_.wake();
  }
  if (reply || reply.error().code == 404) {
    co_return std::nullopt;
  }
  failures_.report(reply.error().text());
  co_return reply.error().is_refusal() ? WorkQueue::Pass(1min) : fail("{}", reply.error().text());
}

Task<> WordsAhead::take_back() {
  Loop& loop = context_.services.loop;
  for (Backoff pauses(200ms, 5s);; co_await loop.sleep(pauses.next(loop))) {
    const auto taken = co_await take_words_back(context_.services.client, context_.node_name);
    if (!taken) {
      failures_.report(taken.error().text());
    }
    if (taken || taken.error().is_refusal()) {
      break;
    }
  }
  has_told_ = false;
  are_taken_back_ = true;
  context_.wake();
}

Task<kube::ApiResult<>> take_words_back(kube::Client& client, std::string node_name) {
  std::vector<Pod> told;
  const auto listed = co_await kube::list_objects(
      client, "/api/v1/pods", "&fieldSelector=" + net::url_encode("spec.nodeName=" + node_name), false,
      [&](JsonView object) {
        if (object["metadata"]["annotations"][drain_annotation::leave_by].exists()) {
          told.push_back(store::decode_pod(object));
        }
      });
  kube::ApiResult<> outcome = listed ? kube::ApiResult<>() : std::unexpected(listed.error());
  for (const Pod& pod : told) {
    const auto reply = co_await client.call(store::tell_to_leave_by(pod, std::nullopt));
    if (!reply && reply.error().code != 404) {
      outcome = std::unexpected(reply.error());
    }
  }
  co_return outcome;
}

}  // namespace lifeboat::engine
