#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/model/labels.hpp"
#include "core/model/pod_rule.hpp"
#include "kube/cache.hpp"

namespace lifeboat::engine {

// A rule can choose namespaces by their labels, and a drain knows only their names. This turns the one into the other,
// and follows the Namespaces only from when a rule needs that.
class NamespaceRules : NonCopyable {
 public:
  NamespaceRules(kube::Client& client, Log log, std::function<void()> on_change)
      : client_(client), log_(std::move(log)), on_change_(std::move(on_change)) {}

  void prepare_for(const PodRule& rule);
  [[nodiscard]] bool is_awaited() const { return namespaces_ && namespaces_->is_awaited(); }
  [[nodiscard]] bool is_loading() const { return is_awaited() && !namespaces_->is_ready(); }
  // Why a rule cannot be resolved, once that is known.
  [[nodiscard]] std::string read_error() const { return namespaces_ ? namespaces_->read_error() : ""; }
  // The rule as the terms store it. Nothing while the Namespaces are needed and have not been read.
  [[nodiscard]] std::optional<PodRule> resolve(PodRule rule) const;

 private:
  struct Namespace {
    std::string name;
    std::string resource_version;
    LabelSet labels;
  };

  static Namespace decode(JsonView object);

  kube::Client& client_;
  Log log_;
  std::function<void()> on_change_;
  std::optional<kube::Cache<Namespace>> namespaces_;
  Listeners<Namespace>::Subscription subscription_;
};

}  // namespace lifeboat::engine
