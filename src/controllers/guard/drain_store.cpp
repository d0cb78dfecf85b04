#include "controllers/guard/drain_store.hpp"

#include "core/guard/drainers.hpp"
#include "kube/requests.hpp"
#include "store/external_drain.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::guard {
namespace {

constexpr Duration longest_time_unsaved = 10s;
constexpr int max_conflicts = 5;

}  // namespace

DrainStore::DrainStore(kube::Client& client, kube::Cache<Node>& nodes, const Log& log)
    : client_(client),
      nodes_(nodes),
      failures_(client.loop(), log, "note another tool's drain on its Node"),
      work_(client.loop(), 16, std::bind_front(&DrainStore::write, this)) {}

std::optional<ExternalDrain> DrainStore::current(const Node& node) const {
  std::optional<ExternalDrain> drain = node.external_drain.copy();
  if (const Unsaved* unsaved = drainer_of(node) ? find_value(unsaved_, node.name) : nullptr) {
    std::ranges::for_each(unsaved->answers, [&](const AnsweredEviction& each) { add_answer(drain, node, each); });
  }
  return drain;
}

void DrainStore::add(const Node& node, const std::optional<ExternalDrain>& before, AnsweredEviction answer) {
  std::optional<ExternalDrain> after = before;
  if (add_answer(after, node, answer); after == before) {
    return;
  }
  auto& answers = unsaved_.try_emplace(node.name, client_.loop().now()).first->second.answers;
  std::erase_if(answers, [&](const AnsweredEviction& each) { return each.entry.uid == answer.entry.uid; });
  if (answers.size() < 2 * max_held_evictions) {
    answers.push_back(std::move(answer));
  }
  work_.add(node.name);
}

bool DrainStore::is_failing(const std::string& node_name) const {
  const Unsaved* unsaved = find_value(unsaved_, node_name);
  return unsaved != nullptr && client_.loop().now() > unsaved->since + longest_time_unsaved;
}

void DrainStore::forget(const std::string& node_name, const std::vector<AnsweredEviction>& saved) {
  if (Unsaved* unsaved = find_value(unsaved_, node_name)) {
    std::erase_if(unsaved->answers, [&](const AnsweredEviction& each) { return std::ranges::count(saved, each) > 0; });
    unsaved->since = client_.loop().now();
    if (unsaved->answers.empty()) {
      unsaved_.erase(node_name);
    }
  }
}

Task<WorkQueue::Pass> DrainStore::write(std::string node_name) {
  for (int conflicts = 0; nodes_.find(node_name) != nullptr; ++conflicts) {
    const Node* node = nodes_.find(node_name);
    const std::vector<AnsweredEviction> answers = value_at(unsaved_, node_name).answers;
    auto patch = store::patch_external_drain(*node, leaders_version ? leaders_version(*node) : current(*node));
    if (!patch) {
      forget(node_name, answers);
      co_return std::nullopt;
    }
    // What only a leader may write goes through the fence.
    auto reply =
        co_await (leaders_version ? client_.call(std::move(*patch)) : client_.call_as_any_replica(std::move(*patch)));
    if (reply) {
      forget(node_name, answers);
    }
    const bool is_conflict = !reply && reply.error().code == 409 && conflicts < max_conflicts;
    if (is_conflict) {
      reply = co_await client_.call_as_any_replica(store::get_node(node_name));
    }
    if (!failures_.note(kube::ignore_not_found(reply))) {
      co_return fail("{}", reply.error().text());
    }
    if (!reply) {
      break;
    }
    nodes_.update_from_response(JsonView(*reply));
    if (!is_conflict) {
      co_return std::nullopt;
    }
  }
  unsaved_.erase(node_name);
  co_return std::nullopt;
}

}  // namespace lifeboat::guard
