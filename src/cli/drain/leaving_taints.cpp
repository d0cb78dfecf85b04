#include "cli/drain/leaving_taints.hpp"

#include "core/stages/marks.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {

LeavingTaints::LeavingTaints(Context& context)
    : context_(context),
      work_(context.client.loop(), 16, [this](std::string name) { return reconcile(std::move(name)); }) {}

void LeavingTaints::add(const std::string& node_name) {
  wanted_.insert(node_name);
  untried_.insert(node_name);
  work_.add(node_name);
}

void LeavingTaints::remove(const std::string& node_name) {
  wanted_.erase(node_name);
  untried_.insert(node_name);
  work_.add(node_name);
}

Task<WorkQueue::Pass> LeavingTaints::reconcile(std::string node_name) {
  const bool is_wanted = wanted_.contains(node_name);
  const Time now = context_.client.now();
  bool is_there = false;
  const auto changed = co_await change_node(context_.client, node_name, [&](const Node& node) {
    is_there = true;
    Node wanted = node;
    if (is_wanted) {
      mark_as_in_line(wanted, now);
    } else {
      mark_as_out_of_line(wanted);
    }
    return store::patch_marks(node, wanted);
  });
  if (!changed && is_there && !has_warned_) {
    has_warned_ = true;
    context_.log.warn(fmt::format("Cannot change the taint {}", leaving_taint_key),
                      {{"error", changed.error().message}});
  }
  if (is_wanted == wanted_.contains(node_name)) {
    untried_.erase(node_name);
  }
  co_return is_wanted ? std::optional(life_of_commands_taint / 3) : std::nullopt;
}

}  // namespace lifeboat::cli
