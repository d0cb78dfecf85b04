#pragma once

#include <functional>
#include <string>

#include "core/model/node.hpp"
#include "kube/client.hpp"

// What `restore` and `cleanup` share: they end notices, and then undo the marks that those leave without a reason.
namespace lifeboat::cli {

using Withdrawal = std::function<void(Node&, Time now)>;

// Each returns the Node as it then is. Unless it `is_real`, as it would be. The notices end first, or a controller
// would put back what is undone.
Task<Result<Node>> withdraw_notices(kube::Client& client, Node node, Withdrawal withdraw, bool is_real);
Task<Result<Node>> undo_marks(kube::Client& client, Node node, bool is_real);

}  // namespace lifeboat::cli
