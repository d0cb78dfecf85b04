#pragma once

#include <functional>

#include "core/model/node.hpp"
#include "engine/effects.hpp"

// What `restore` and `cleanup` share: they end notices, and then undo the marks that those leave without a reason.
namespace lifeboat::cli {

using Withdrawal = std::function<void(Node&, Time now)>;

// Each returns the Node as it then is, or in a dry run as it would be. The notices end first, or a controller would put
// back what is undone.
Task<Result<Node>> withdraw_notices(kube::Client& client, engine::Effects& effects, Node node, Withdrawal withdraw);
// With `keeps_settling`, the node counts as busy until its workloads are Ready again.
Task<Result<Node>> undo_marks(kube::Client& client, engine::Effects& effects, Node node, bool keeps_settling);

}  // namespace lifeboat::cli
