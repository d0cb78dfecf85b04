#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/leader.hpp"
#include "app/outage_watch.hpp"
#include "kube/election.hpp"

namespace lifeboat::app {

// `lifeboat controller`: follows all Nodes, and has a Leader while it leads.
class Controller : NonCopyable {
 public:
  static Result<std::unique_ptr<Controller>> create(kube::Client& client, net::Network& network, Settings settings,
                                                    const Environment& environment, const Log& log,
                                                    WebhookSender webhook_sender);
  Controller(kube::Client& client, Settings settings, std::string identity, const Log& log);

  [[nodiscard]] Result<> readiness() const;
  Task<> stop();
  [[nodiscard]] const Settings& settings() const { return settings_; }
  // Null if it is off.
  [[nodiscard]] guard::EvictionGuard* eviction_guard() { return guard_ ? &*guard_ : nullptr; }

 private:
  Task<> start();
  Task<bool> is_lease_forbidden();
  void start_leading();

  [[nodiscard]] bool may_act() const { return !election_ || election_->may_act(); }
  [[nodiscard]] bool is_leaving() const;
  void on_node_change(const Node* changed);
  void note_times_of(const Node& node);

  kube::Client& client_;
  Settings settings_;
  std::string identity_;
  Log log_;
  WebhookSender webhook_sender_;
  std::unique_ptr<aws::Client> aws_;
  std::shared_ptr<net::HttpClient> prometheus_;
  std::unique_ptr<kube::Client> management_;
  kube::Cache<Node> nodes_;
  std::optional<OutageWatch> outages_;
  std::optional<controllers::HistoryWatch> history_;
  std::optional<guard::EvictionGuard> guard_;
  std::optional<Leader> leader_;
  std::optional<kube::Election> election_;
  bool was_leaving_ = false;
  std::pair<Time, std::string> latest_node_time_;  // With the name of the node that shows it.
  Signal cache_state_changed_{client_.loop()};
  kube::Cache<Node>::Subscription subscription_;
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::app
