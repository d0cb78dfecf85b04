#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/term.hpp"
#include "kube/election.hpp"

namespace lifeboat::cli {

// `lifeboat controller`: follows all Nodes, and has a Term while it leads.
class Controller : Pinned {
 public:
  static Result<std::unique_ptr<Controller>> create(kube::Client& client, net::Network& network, Settings settings,
                                                    const Environment& environment, const Log& log,
                                                    Messenger messenger);
  Controller(kube::Client& client, Settings settings, std::string identity, const Log& log);

  [[nodiscard]] Result<> readiness() const;
  Task<> stop();

 private:
  Task<> start();
  Task<bool> is_lease_forbidden();
  void begin_term() { term_.emplace(client_, nodes_, aws_.get(), settings_, log_, messenger_); }
  [[nodiscard]] bool may_act() const { return !election_ || election_->may_act(); }
  [[nodiscard]] bool is_leaving() const;
  void on_node_change(const Node* changed);

  kube::Client& client_;
  Settings settings_;
  std::string identity_;
  Log log_;
  Messenger messenger_;
  std::unique_ptr<aws::Client> aws_;
  kube::Cache<Node> nodes_;
  std::optional<Term> term_;
  std::optional<kube::Election> election_;
  bool was_leaving_ = false;
  Signal cache_state_changed_;
  kube::Cache<Node>::Subscription subscription_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::cli
