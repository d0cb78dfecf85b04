#pragma once

#include <set>

#include "cloud.hpp"
#include "store.hpp"

namespace lifeboat::simulation {

constexpr std::string_view machine_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/lifeboat";

// All in a cluster that is not Lifeboat: kubelets, the scheduler, Kubernetes' controllers and Cluster API's. Each looks
// at the state, a little after it has changed.
class Cluster : NonCopyable {
 public:
  // It starts with the scenario's nodes and apps running.
  Cluster(Timeline& timeline, const Scenario& scenario, Store& store, Cloud& cloud);

  void look_soon();
  // Budgets go, and pods that asked to be waited for finish.
  void stop_blocking();
  // Someone deletes its Node, and its kubelet makes another at once.
  void register_again(const Instance& instance);

 private:
  bool has_reached(Time time);
  void reconcile();
  void send_heartbeat();
  void register_node(const Instance& instance);
  void tend_node(const Instance& instance);
  void tend_taints(const Object& node);
  void tend_machine(Instance& instance);
  void tend_job(const Object& job);
  void add_app(const App& app);
  void add_pod(const App& app, const std::string& node, bool is_running, const std::string& name = "");
  void add_drain_rule(const App& app);
  void schedule(const Object& pod);
  void tend_stateful_set(const App& app);
  void tend_gang(const App& app);
  void tend_pod(const Object& pod);
  void tend_replicas(const App& app);
  void tend_budget(const App& app);
  void set_condition(const std::string& kind, const Object& object, std::string_view type, std::string_view status);

  Timeline& timeline_;
  const Scenario& scenario_;
  Store& store_;
  Cloud& cloud_;
  std::set<Time> looks_;
  std::set<std::string> registered_;
  int pods_made_ = 0;
  std::map<std::string, std::set<std::string>> gangs_;  // By app: the UIDs of the pods that ran together.
  bool blocks_ = true;
};

}  // namespace lifeboat::simulation
