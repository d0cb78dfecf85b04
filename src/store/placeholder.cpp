#include "store/placeholder.hpp"

#include <algorithm>

#include "store/needs.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

constexpr std::string_view name_prefix = "lifeboat-placeholder-";
constexpr std::string_view node_key = "lifeboat.sh/for-node";
constexpr std::string_view pod_key = "lifeboat.sh/for-pod";
constexpr std::string_view owner_label = "lifeboat.sh/for-owner";
constexpr std::string_view hard_terms = "requiredDuringSchedulingIgnoredDuringExecution";

// A pod has one list of terms, and a node must meet one of each of these.
NodeTerms combined(const std::vector<NodeTerms>& all_of) {
  constexpr std::size_t max_terms = 256;
  NodeTerms all(1);
  for (const NodeTerms& terms : all_of) {
    NodeTerms next;
    for (const std::vector<Requirement>& so_far : all) {
      for (std::size_t index = 0; index < terms.size() && next.size() < max_terms; ++index) {
        std::ranges::copy(terms[index], std::back_inserter(next.emplace_back(so_far)));
      }
    }
    all = std::move(next);
  }
  return all;
}

json::object encode_term(const PodTerm& term) {
  json::object encoded;
  encoded["topologyKey"] = term.topology_key;
  encoded["namespaces"] = to_array(term.pods.namespaces);
  if (term.pods.selector) {
    encoded["labelSelector"] = selector_object(*term.pods.selector);
  }
  if (term.pods.namespace_selector) {
    encoded["namespaceSelector"] = selector_object(*term.pods.namespace_selector);
  }
  return encoded;
}

json::object affinity_of(PodNeeds needs, JsonView metadata, const Node& node, const std::string& owner,
                         bool tolerates_cordon) {
  LabelSet labels;
  add_labels(labels, metadata["labels"]);
  std::vector<Requirement> own;
  json::array repelling;
  // Karpenter adds no node for a pod whose node affinity names a node. Where no cordon keeps the placeholder off this
  // one, the pod itself has to.
  if (!node.unschedulable || tolerates_cordon) {
    PodSet itself{.selector = std::vector<Requirement>{}, .namespaces = {metadata["namespace"].text()}};
    for (const auto& [key, value] : labels.all()) {
      itself.selector->push_back({.key = std::string(key), .values = {std::string(value)}});
    }
    repelling.push_back(encode_term({.pods = std::move(itself), .topology_key = std::string(hostname_label)}));
  }
  for (const PodTerm& term : needs.anti_affinity) {
    const bool repels_itself =
        term.pods.selector && labels.match(*term.pods.selector) &&
        (term.pods.namespace_selector || std::ranges::count(term.pods.namespaces, metadata["namespace"].text()) > 0);
    const auto domain = node.labels.find(term.topology_key);
    if (repels_itself && domain && term.topology_key != hostname_label) {
      // The pod keeps its placeholder out of the one zone that it is sure to leave free for its replacement.
      own.push_back({.key = term.topology_key, .values = {std::string(*domain)}});
      continue;
    }
    repelling.push_back(encode_term(term));
    if (repels_itself) {
      repelling.push_back(encode_term({.pods = {.selector = {{{.key = std::string(owner_label), .values = {owner}}}}},
                                       .topology_key = term.topology_key}));
    }
  }
  // It cannot count the pods of another namespace, but it can keep to the nodes that they are spread over.
  for (const Spread& spread : needs.spreads) {
    if (spread.term.topology_key != hostname_label) {
      own.push_back({.key = spread.term.topology_key, .op = Requirement::Operator::Exists});
    }
  }
  if (!own.empty()) {
    needs.nodes.all_of.push_back({std::move(own)});
  }
  json::object affinity;
  if (!needs.nodes.all_of.empty()) {
    affinity["nodeAffinity"].emplace_object()[hard_terms] = encode_node_terms(combined(needs.nodes.all_of));
  }
  affinity["podAffinity"].emplace_object()[hard_terms] = collect<json::array>(needs.affinity, encode_term);
  affinity["podAntiAffinity"].emplace_object()[hard_terms] = std::move(repelling);
  return affinity;
}

json::object container_of(const PodNeeds& needs, const std::string& image) {
  // Being bound is what holds the room, so an image that no node has serves as well as any.
  json::object container{{"name", "placeholder"},
                         {"image", image.empty() ? "lifeboat.invalid/placeholder:none" : image},
                         {"imagePullPolicy", image.empty() ? "Never" : "IfNotPresent"}};
  container["resources"] =
      json::object{{"requests", encode_resources(needs.requests)}, {"limits", encode_resources(needs.requests)}};
  json::array& ports = container["ports"].emplace_array();
  for (const auto& [port, protocol, address] : needs.ports) {
    ports.push_back(
        json::object{{"containerPort", port}, {"hostPort", port}, {"protocol", protocol}, {"hostIP", address}});
  }
  json::object security{{"allowPrivilegeEscalation", false}, {"runAsNonRoot", true}, {"runAsUser", 65535}};
  security["capabilities"].emplace_object()["drop"].emplace_array().emplace_back("ALL");
  security["seccompProfile"].emplace_object()["type"] = "RuntimeDefault";
  container["securityContext"] = std::move(security);
  return container;
}

}  // namespace

kube::Query all_placeholders() {
  return {.what = "the placeholders", .path = "/api/v1/pods", .label_selector = std::string(placeholder_label)};
}

std::string why_unscheduled(JsonView pod) {
  const JsonView scheduled = condition_in(pod["status"]["conditions"], "PodScheduled");
  const std::string message = scheduled["status"].text() == "False" ? scheduled["message"].text() : "";
  // The rest is about what else it tried, and is longer than the reason.
  return excerpt(message.substr(0, std::min(message.find(" no new claims"), message.find(" preemption: "))), 400);
}

Placeholder decode_placeholder(JsonView object) {
  const JsonView metadata = object["metadata"];
  const std::string phase = object["status"]["phase"].text();
  Placeholder placeholder = kube::with_metadata(
      object,
      Placeholder{.bound_to = object["spec"]["nodeName"].text(),
                  .why_unplaced = why_unscheduled(object),
                  .has_anti_affinity = !object["spec"]["affinity"]["podAntiAffinity"][hard_terms].items().empty(),
                  .has_ended = phase == "Succeeded" || phase == "Failed"});
  if (placeholder.name.starts_with(name_prefix)) {
    placeholder.node_name = excerpt(metadata["annotations"][node_key].text());
    placeholder.pod_uid = placeholder.name.substr(name_prefix.size());
  }
  return placeholder;
}

std::optional<kube::Call> create_placeholder(const PlaceholderRequest& request, const Node& node) {
  const JsonView original = request.pod["metadata"];
  PodNeeds needs = decode_needs(request.pod);
  for (const VolumeNeeds& volume : request.volumes) {
    std::ranges::copy(volume.all_of, std::back_inserter(needs.nodes.all_of));
  }
  if (is_pinned(needs.nodes.all_of, node.name, node.labels)) {
    return std::nullopt;
  }
  // It has no owner: Karpenter makes no room for a pod that a Node owns, and the pod's own is in another namespace.
  const std::string owner_uid = controller_of(request.pod)["uid"].text();
  const std::string owner = is_label_value(owner_uid) ? owner_uid : "";
  json::object metadata;
  metadata["name"] = std::string(name_prefix) + original["uid"].text();
  metadata["labels"] = json::object{{placeholder_label, "true"}, {owner_label, owner}};
  metadata["annotations"] = json::object{{node_key, node.name},
                                         {pod_key, original["namespace"].text() + "/" + original["name"].text()},
                                         {"cluster-autoscaler.kubernetes.io/safe-to-evict", "true"}};
  if (needs.may_preempt) {
    object_at(metadata["annotations"])[placeholder_priority_key] = std::to_string(needs.priority);
  }
  json::object spec{{"priorityClassName", "lifeboat-placeholder"},
                    {"terminationGracePeriodSeconds", 0},
                    // An agent that goes with its node deletes none. One that is still needed by then is made anew.
                    {"activeDeadlineSeconds", 1800},
                    {"automountServiceAccountToken", false},
                    {"enableServiceLinks", false}};
  for (const std::string_view key : {"tolerations", "schedulerName", "nodeSelector"}) {
    spec[key] = request.pod["spec"][key].copy();
  }
  spec["containers"].emplace_array().push_back(container_of(needs, request.image));
  spec["affinity"] = affinity_of(std::move(needs), original, node, owner, decode_pod(request.pod).tolerates_cordon);
  return kube::idempotent_post(
      kube::path_of("v1", request.namespace_name, "pods"),
      json::object{{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata}, {"spec", spec}});
}

kube::Call delete_placeholder(const Placeholder& placeholder) {
  return kube::delete_by_uid(kube::path_of("v1", placeholder.namespace_name, "pods", placeholder.name), placeholder.uid,
                             nested({"gracePeriodSeconds"}, 0));
}

}  // namespace lifeboat::store
