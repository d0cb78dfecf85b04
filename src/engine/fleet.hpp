#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/evacuations.hpp"
#include "engine/evacuator.hpp"
#include "runtime/index.hpp"

namespace lifeboat::engine {

// Evacuates every node that has a notice, and paces the drains. A node with nothing of Lifeboat's on it costs nothing
// but its entry in the cache, which must be ready.
class Fleet final : public Evacuations {
 public:
  Fleet(const Services& services, Log log, Pacing pacing, bool dry_run);

  [[nodiscard]] const kube::Cache<Node>& nodes() const override { return services_.nodes; }
  [[nodiscard]] std::vector<const Node*> nodes_on(const std::string& machine) const override;
  [[nodiscard]] DrainState drain_state(const std::string& node_name) const override;
  [[nodiscard]] Listeners<Node>::Subscription subscribe(Listeners<Node>::Listener listener) override {
    return listeners_.subscribe(std::move(listener));
  }
  void amend(const Node& node, std::string key, Amendment amendment) override;
  void note_power(const Node& node, Power power) override { evacuator_for(node).note_power(power); }
  Task<Result<>> refresh(std::string node_name) override;
  kube::CatchUp& catch_up() override { return catch_up_; }
  void announce(const Node& node, const Announcement& announcement) override;

 private:
  struct TrackedNode {
    std::string node_uid;
    std::unique_ptr<Evacuator> evacuator;
    std::optional<DrainState> drain_state;
    bool told_to_wait = false;
  };

  Evacuator& evacuator_for(const Node& node);
  void on_node_change(const Node& changed);
  void on_planned(const std::string& name);
  [[nodiscard]] bool can_retire(const std::string& name, const TrackedNode& tracked) const;
  Task<> run();
  void pace();

  Services services_;
  Log log_;
  Pacing pacing_;
  bool dry_run_;
  kube::CatchUp catch_up_;
  Index by_machine_;
  Listeners<Node> listeners_;
  Signal work_due_;
  bool pacing_due_ = false;
  bool someone_waits_ = false;
  std::set<std::string> retiring_;
  std::map<std::string, TrackedNode> tracked_;
  std::vector<std::unique_ptr<Evacuator>> departed_;
  kube::Cache<Node>::Subscription subscription_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
