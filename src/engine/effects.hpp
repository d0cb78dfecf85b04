#pragma once

#include <optional>
#include <string_view>

#include "kube/client.hpp"
#include "runtime/log.hpp"
#include "runtime/recent.hpp"

// A dry run must change nothing anywhere, and a flag that each writer has to remember is soon forgotten by one. So this
// is the only place that knows of it. Whatever is about to change the world asks first, and stops if the answer is no.
// Should something not ask, the Kubernetes client of a dry run refuses to write.
namespace lifeboat::engine {

class NodeContext;
class PlanExecutor;

class Effects : NonCopyable {
 public:
  Effects(kube::Client& client, Log log, bool dry_run);

  // `change` completes "would ...". A change that is withheld is logged, once.
  bool permit(std::string_view change, const Fields& fields = {});
  // The executor that carries a node's plans out, or the one that only logs them.
  [[nodiscard]] std::unique_ptr<PlanExecutor> make_executor(NodeContext& context) const;

 private:
  Log log_;
  std::optional<Recent> withheld_;
};

}  // namespace lifeboat::engine
