#include "leftovers.hpp"

#include "dossiers.hpp"

namespace lifeboat::simulation {
namespace {

std::string leftover_on_node(const Object& node, bool is_set_aside) {
  for (const StoredNotice& notice : notices_on(node)) {
    if (notice.is_active) {
      return "has the notice " + notice.event;
    }
  }
  if (node["spec"]["unschedulable"].is_true() != is_set_aside || node.has_taint(persons_taint) != is_set_aside) {
    return is_set_aside ? "has lost a person's cordon or taint" : "is cordoned";
  }
  for (const JsonView taint : node["spec"]["taints"].items()) {
    if (const std::string key = taint["key"].text(); key != persons_taint && !key.ends_with("/unschedulable")) {
      return "has the taint " + key;
    }
  }
  for (const JsonView condition : node["status"]["conditions"].items()) {
    if (const std::string type = condition["type"].text(); !type.ends_with("Ready")) {
      return "has the condition " + type;
    }
  }
  for (const std::string_view key : node["metadata"]["annotations"].keys()) {
    // It says who has drained a node for as long as that stays cordoned.
    if (key == "lifeboat.sh/external-drain" && is_set_aside &&
        node.annotation(key).text().contains(R"("busy":false)")) {
      continue;
    }
    if ((key.starts_with("lifeboat.sh/") || key.starts_with("maintenance.lifeboat.sh/")) &&
        (key != "lifeboat.sh/held-by" || node["metadata"]["finalizers"].items().empty())) {
      return "has the annotation " + std::string(key);
    }
  }
  return node.label("node.kubernetes.io/exclude-from-external-load-balancers").exists() ? "is out of its load balancers"
                                                                                        : "";
}

std::optional<Leftover> find_hold(const Store& store, const Cloud& cloud) {
  for (const Instance& instance : cloud.instances) {
    if (instance.hook || store.find("machines", instance.node).is_deleted() ||
        store.find("nodes", instance.node).is_deleted()) {
      return Leftover{.promise = 5, .what = instance.node + " is still held by a hook or a finalizer"};
    }
    if (instance.is_ending() ? static_cast<bool>(store.find("nodes", instance.node))
                             : instance.silent_since.has_value()) {
      return Leftover{.promise = 7, .what = instance.node + " is neither back nor gone"};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Leftover> find_leftover(const Store& store, const Cloud& cloud, const std::set<std::string>& set_aside) {
  const auto unsettled = [](std::string what) { return Leftover{.promise = 7, .what = std::move(what)}; };
  if (auto hold = find_hold(store, cloud)) {
    return hold;
  }
  for (const auto& [name, node] : store.all("nodes")) {
    if (const std::string what = leftover_on_node(node, set_aside.contains(name)); !what.empty()) {
      return unsettled(std::string(name).append(" ").append(what));
    }
  }
  for (const auto& [name, pod] : store.all("pods")) {
    if (pod.label("lifeboat.sh/replacing").exists() || pod.annotation("lifeboat.sh/replacing").exists()) {
      return unsettled(name + " still has the marks of replace-first");
    }
    // With no controller, nobody outlives a node to delete its placeholders. They end by themselves, and hold no room.
    if (is_placeholder(pod) && (pod["status"]["phase"].text() != "Failed" || !store.all("leases").empty())) {
      return unsettled(name + " is left");
    }
    if (pod.annotation("lifeboat.sh/leave-by").exists()) {
      return unsettled(name + " is still told when to leave by");
    }
  }
  if (!store.all("maintenances").empty()) {
    return unsettled("a Maintenance stands");
  }
  for (const auto& [name, job] : store.all("jobs")) {
    if (!job["status"].exists()) {
      return unsettled(name + " is yet to run");
    }
  }
  if (!store.find("configmaps", "lifeboat-hooks")["data"].keys().empty()) {
    return unsettled("the list of open hooks is not empty");
  }
  return cloud.queue.is_empty() ? std::nullopt : std::optional(unsettled("the queue is not empty"));
}

}  // namespace lifeboat::simulation
