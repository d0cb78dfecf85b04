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

class Effects : NonCopyable {
 public:
  Effects(kube::Client& client, Log log, bool dry_run);

  // `change` completes "would ...". A change that is withheld is logged, once.
  bool permit(std::string_view change, const Fields& fields = {});
  // For a change that is not worth a line, such as to a status.
  [[nodiscard]] bool permit_silently() const { return !withheld_; }

 private:
  Log log_;
  std::optional<Recent> withheld_;
};

}  // namespace lifeboat::engine
