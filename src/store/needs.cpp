#include "store/needs.hpp"

#include <algorithm>
#include <cmath>

#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

// Sums of thousands of these cannot overflow.
constexpr long double largest_amount = 1e15L;

std::int64_t amount_of(std::string_view text, int decimals) {
  constexpr std::string_view decimal_suffixes = "num kMGTPE";
  constexpr std::string_view binary_suffixes = "KMGTPE";
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  auto amount = static_cast<long double>(parse_integer(text.substr(0, digits)).value_or(0));
  const std::string_view suffix = text.substr(digits);
  std::int64_t exponent = decimals;
  if (suffix.size() == 2 && suffix.back() == 'i') {
    amount *= std::pow(1024.0L, binary_suffixes.find(suffix.front()) + 1);
  } else if (suffix.size() == 1 && decimal_suffixes.contains(suffix)) {
    exponent += 3 * (static_cast<std::int64_t>(decimal_suffixes.find(suffix)) - 3);
  } else if (!suffix.empty()) {
    exponent += std::clamp<std::int64_t>(parse_integer(suffix.substr(1)).value_or(0), -30, 30);
  }
  amount = exponent < 0 ? amount / std::pow(10.0L, -exponent) : amount * std::pow(10.0L, exponent);
  return static_cast<std::int64_t>(std::min(std::ceil(amount), largest_amount));
}

void add(Resources& sum, const Resources& more) {
  for (const auto& [name, amount] : more) {
    sum[name] = std::min(sum[name] + amount, static_cast<std::int64_t>(largest_amount));
  }
}

void raise(Resources& most, const Resources& other) {
  for (const auto& [name, amount] : other) {
    most[name] = std::max(most[name], amount);
  }
}

bool is_sidecar(JsonView container) { return container["restartPolicy"].text() == "Always"; }

// `kind` is "requests" or "limits".
Resources total_of(JsonView spec, std::string_view kind) {
  Resources running;
  Resources starting;
  for (const JsonView each : spec["initContainers"].items()) {
    Resources with_sidecars = running;
    add(with_sidecars, decode_resources(each["resources"][kind]));
    raise(starting, with_sidecars);
    if (is_sidecar(each)) {
      running = std::move(with_sidecars);
    }
  }
  for (const JsonView each : spec["containers"].items()) {
    add(running, decode_resources(each["resources"][kind]));
  }
  raise(running, starting);
  for (const auto& [name, amount] : decode_resources(spec["resources"][kind])) {
    running[name] = amount;
  }
  add(running, decode_resources(spec["overhead"]));
  std::erase_if(running, [](const auto& entry) { return entry.second == 0; });
  return running;
}

std::vector<HostPort> ports_of(JsonView spec) {
  std::vector<JsonView> containers = spec["containers"].items();
  std::ranges::copy_if(spec["initContainers"].items(), std::back_inserter(containers), is_sidecar);
  std::vector<HostPort> ports;
  for (const JsonView container : containers) {
    for (const JsonView each : container["ports"].items()) {
      if (const auto port = each["hostPort"].integer(); port > 0) {
        const std::string address = each["hostIP"].text();
        ports.push_back({*port, each["protocol"].text(), address == "0.0.0.0" ? "" : address});
      }
    }
  }
  return ports;
}

NodeTerms decode_node_terms(JsonView selector_terms) {
  NodeTerms terms;
  for (const JsonView each : selector_terms["nodeSelectorTerms"].items()) {
    const auto read = [&](std::string_view key) {
      const json::value selector = nested({"matchExpressions"}, each[key].copy());
      return decode_selector(JsonView(selector));
    };
    std::vector<Requirement> term = read("matchExpressions");
    for (Requirement& field : read("matchFields")) {
      field.key = node_name_key;
      term.push_back(std::move(field));
    }
    if (!term.empty()) {  // An empty one matches no node.
      terms.push_back(std::move(term));
    }
  }
  return terms;
}

// The scheduler's choice is not among the managed fields.
bool is_placed_by_owner(JsonView metadata) {
  return std::ranges::any_of(metadata["managedFields"].items(), [](JsonView each) {
    return each["fieldsV1"]["f:spec"]["f:nodeName"].exists() && each["manager"].text() == "kube-controller-manager";
  });
}

constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";

NodeFilter filter_of(JsonView pod) {
  const JsonView spec = pod["spec"];
  NodeFilter filter;
  std::vector<Requirement> plain;
  for (const auto& [key, value] : decode_labels(spec["nodeSelector"])) {
    plain.push_back({.key = key, .values = {value}});
  }
  if (is_placed_by_owner(pod["metadata"])) {
    plain.push_back({.key = std::string(node_name_key), .values = {spec["nodeName"].text()}});
  }
  if (!plain.empty()) {
    filter.all_of.push_back({std::move(plain)});
  }
  if (const JsonView affinity = spec["affinity"]["nodeAffinity"][required]; affinity.exists()) {
    filter.all_of.push_back(decode_node_terms(affinity));
  }
  for (const JsonView each : spec["tolerations"].items()) {
    filter.tolerations.push_back(
        {.key = each["key"].text(),
         .value = each["operator"].text() == "Exists" ? std::nullopt : std::optional(each["value"].text()),
         .effect = each["effect"].text()});
  }
  return filter;
}

PodTerm decode_pod_term(JsonView term, JsonView metadata) {
  PodSet pods{.namespaces = term["namespaces"].texts()};
  if (term["labelSelector"].exists()) {
    pods.selector = decode_selector(term["labelSelector"]);
    // Newer API servers have merged these in already, and twice does no harm.
    for (const std::string& key : term["matchLabelKeys"].texts()) {
      if (metadata["labels"][key].exists()) {
        pods.selector->push_back({.key = key, .values = {metadata["labels"][key].text()}});
      }
    }
  }
  if (term["namespaceSelector"].exists()) {
    pods.namespace_selector = decode_selector(term["namespaceSelector"]);
  } else if (pods.namespaces.empty()) {
    pods.namespaces = {metadata["namespace"].text()};
  }
  return {.pods = std::move(pods), .topology_key = term["topologyKey"].text()};
}

std::string unjudged_in(JsonView spec) {
  if (const std::string scheduler = spec["schedulerName"].text();
      !scheduler.empty() && scheduler != "default-scheduler") {
    return "it is placed by the scheduler " + excerpt(scheduler, 64);
  }
  if (!spec["resourceClaims"].items().empty()) {
    return "it has resource claims";
  }
  for (const JsonView volume : spec["volumes"].items()) {
    for (const std::string_view kind : {"ephemeral", "awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk",
                                        "iscsi", "portworxVolume", "rbd", "vsphereVolume"}) {
      if (volume[kind].exists()) {
        return fmt::format("it has a volume of the kind {}", kind);
      }
    }
  }
  const bool compares = std::ranges::any_of(spec["tolerations"].items(), [](JsonView each) {
    return each["operator"].text() == "Gt" || each["operator"].text() == "Lt";
  });
  return compares ? "it has a toleration that compares numbers" : "";
}

}  // namespace

Resources decode_resources(JsonView quantities) {
  Resources resources;
  for (const std::string_view name : quantities.keys()) {
    resources.emplace(name, amount_of(quantities[name].text(), name == "cpu" ? 3 : 0));
  }
  return resources;
}

json::object encode_resources(const Resources& resources) {
  json::object quantities;
  for (const auto& [name, amount] : resources) {
    quantities[name] = fmt::format("{}{}", amount, name == "cpu" ? "m" : "");
  }
  return quantities;
}

PodNeeds decode_needs(JsonView pod) {
  const JsonView spec = pod["spec"];
  PodNeeds needs{.requests = total_of(spec, "requests"),
                 .limits = total_of(spec, "limits"),
                 .nodes = filter_of(pod),
                 .ports = ports_of(spec),
                 .priority = spec["priority"].integer().value_or(0),
                 .may_preempt = spec["preemptionPolicy"].text() != "Never",
                 .unjudged = pod["status"]["extendedResourceClaimStatus"].exists() ? "it has a device that comes by DRA"
                                                                                   : unjudged_in(spec)};
  for (const JsonView each : spec["affinity"]["podAffinity"][required].items()) {
    needs.affinity.push_back(decode_pod_term(each, pod["metadata"]));
  }
  for (const JsonView each : spec["affinity"]["podAntiAffinity"][required].items()) {
    needs.anti_affinity.push_back(decode_pod_term(each, pod["metadata"]));
  }
  for (const JsonView each : spec["topologySpreadConstraints"].items()) {
    if (each["whenUnsatisfiable"].text() == "DoNotSchedule") {
      needs.spreads.push_back({.term = decode_pod_term(each, pod["metadata"]),
                               .max_skew = each["maxSkew"].integer().value_or(1),
                               .min_domains = each["minDomains"].integer().value_or(1),
                               .honours_affinity = each["nodeAffinityPolicy"].text() != "Ignore",
                               .honours_taints = each["nodeTaintsPolicy"].text() == "Honor"});
    }
  }
  return needs;
}

Resources decode_quota_room(JsonView quota) {
  Resources room;
  const JsonView hard = quota["spec"]["hard"];
  for (const std::string_view key : hard.keys()) {
    const int decimals = key.ends_with("cpu") ? 3 : 0;
    const bool is_request = key == "cpu" || key == "memory" || key == "ephemeral-storage";
    const std::int64_t left =
        amount_of(hard[key].text(), decimals) - amount_of(quota["status"]["used"][key].text(), decimals);
    const auto entry =
        room.try_emplace(key == "count/pods" ? "pods" : (is_request ? "requests." : "") + std::string(key), left);
    entry.first->second = std::min(entry.first->second, left);
  }
  return room;
}

VolumeNeeds decode_volume(JsonView volume) {
  VolumeNeeds needs{.driver = volume["spec"]["csi"]["driver"].text()};
  if (const JsonView affinity = volume["spec"]["nodeAffinity"]["required"]; affinity.exists()) {
    needs.all_of.push_back(decode_node_terms(affinity));
  }
  for (const std::string_view level : {"zone", "region"}) {
    const std::string key = fmt::format("topology.kubernetes.io/{}", level);
    const JsonView labels = volume["metadata"]["labels"];
    const std::string listed =
        labels[labels[key].exists() ? key : fmt::format("failure-domain.beta.kubernetes.io/{}", level)].text();
    if (const std::vector<std::string_view> values = split(listed, '_'); !values.empty()) {
      needs.all_of.push_back({{{.key = key, .values = {values.begin(), values.end()}}},
                              {{.key = key, .op = Requirement::Operator::DoesNotExist}}});
    }
  }
  return needs;
}

json::object encode_node_terms(const NodeTerms& terms) {
  json::array list;
  for (const std::vector<Requirement>& term : terms) {
    std::vector<Requirement> labels;
    std::vector<Requirement> fields;
    for (const Requirement& each : term) {
      if (each.key == node_name_key) {
        fields.push_back({.key = "metadata.name", .op = each.op, .values = each.values});
      } else {
        labels.push_back(each);
      }
    }
    json::object entry = selector_object(labels);
    if (!fields.empty()) {
      entry["matchFields"] = selector_object(fields)["matchExpressions"];
    }
    list.push_back(std::move(entry));
  }
  return nested({"nodeSelectorTerms"}, std::move(list));
}

}  // namespace lifeboat::store
