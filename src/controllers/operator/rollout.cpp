#include "controllers/operator/rollout.hpp"

#include <algorithm>
#include <array>

#include "core/base/text.hpp"
#include "kube/requests.hpp"

namespace lifeboat::node_agents {
namespace {

constexpr Seconds default_progress_deadline = 60s;

struct Cause {
  std::string reason;
  std::string message;
};

std::optional<Cause> why_stuck(const NodeAgent& agent, const Observation& seen, RequeueClock& clock) {
  const Seconds deadline = std::clamp(
      Seconds{JsonView(agent.spec)["progressDeadlineSeconds"].integer().value_or(default_progress_deadline.count())},
      1s, longest_duration);
  for (const AgentPod* pod : seen.pods) {
    if (pod->unready_since && (pod->problem_is_lasting || clock.reached_or_requeue(*pod->unready_since + deadline))) {
      return Cause{"AgentNotReady", fmt::format("Pod {}{}: {}", pod->name,
                                                pod->node_name.empty() ? "" : " on " + pod->node_name, pod->problem)};
    }
  }
  if (!clock.reached_or_requeue(seen.unchanged_since + deadline)) {
    return std::nullopt;
  }
  const DaemonSet& set = *seen.daemon_set;
  const bool lacks_pods = set.count("currentNumberScheduled") < set.count("desiredNumberScheduled");
  return Cause{"RolloutStalled",
               fmt::format("DaemonSet {} has made no progress for {}{}", set.name, format_duration(deadline),
                           lacks_pods ? ". Its Events say why pods are missing: they need the host's network" : "")};
}

}  // namespace

bool DaemonSet::is_rolled_out() const {
  const std::int64_t desired = count("desiredNumberScheduled");
  return !is_deleted && count("observedGeneration") >= generation && count("updatedNumberScheduled") == desired &&
         count("numberUnavailable") == 0 && count("numberReady") >= desired;
}

DaemonSet decode_daemon_set(JsonView object) {
  const JsonView metadata = object["metadata"];
  DaemonSet set{.owner = metadata["labels"][owner_label].text(),
                .is_owned = std::ranges::any_of(metadata["ownerReferences"].items(),
                                                [](JsonView each) { return each["kind"].text() == "NodeAgent"; }),

                .metadata = metadata.copy(),
                .spec = object["spec"].copy(),
                .status = object["status"].copy()};
  set.has_foreign_fields = std::ranges::any_of(metadata["managedFields"].items(), [](JsonView each) {
    return each["manager"].text() != field_manager && each["fieldsV1"]["f:spec"]["f:template"]["f:spec"].exists();
  });
  return kube::with_metadata(object, std::move(set));
}

AgentPod decode_agent_pod(JsonView object) {
  constexpr std::array<std::string_view, 2> passing = {"ContainerCreating", "PodInitializing"};
  const JsonView status = object["status"];
  AgentPod pod{.node_name = object["spec"]["nodeName"].text(),
               .unready_since = object["metadata"]["creationTimestamp"].time(),
               .problem = status["phase"].text() == "Running"
                              ? "it is not Ready: it cannot read its Node or its metadata service, as its log will say"
                              : "it has not started"};
  for (const JsonView condition : status["conditions"].items()) {
    if (condition["type"].text() == "Ready") {
      pod.unready_since = condition["status"].text() == "True"
                              ? std::nullopt
                              : std::max(pod.unready_since, condition["lastTransitionTime"].time());
    } else if (condition["type"].text() == "PodScheduled" && condition["status"].text() == "False") {
      pod.problem = excerpt(condition["message"].text());
    }
  }
  for (const JsonView container : status["containerStatuses"].items()) {
    if (const JsonView waiting = container["state"]["waiting"]; !waiting["reason"].text().empty()) {
      const std::string last_words = container["lastState"]["terminated"]["message"].text();
      pod.problem = excerpt(
          fmt::format("{} {}", waiting["reason"].text(), last_words.empty() ? waiting["message"].text() : last_words),
          400);
      pod.problem_is_lasting = std::ranges::count(passing, waiting["reason"].text()) == 0;
    }
  }
  return kube::with_metadata(object, std::move(pod));
}

Duration pause_after_deletion(const DaemonSet& deleted, std::int64_t nodes_in_cluster) {
  // A pass under way must end first. It makes and deletes up to 250 pods each, by default at 20 requests a second.
  constexpr std::int64_t max_pods_in_a_pass = 500;
  const auto count = [&](std::string_view field) {
    return std::clamp<std::int64_t>(deleted.count(field), 0, INT32_MAX);
  };
  const std::int64_t pods_to_do =
      deleted.count("observedGeneration") < deleted.generation
          ? nodes_in_cluster
          : count("desiredNumberScheduled") - count("updatedNumberScheduled") + count("numberMisscheduled");
  return 2s + 50ms * std::clamp<std::int64_t>(pods_to_do, 0, max_pods_in_a_pass);
}

bool contains(JsonView live, JsonView wanted) {
  std::vector<std::pair<JsonView, JsonView>> pairs = {{live, wanted}};
  while (!pairs.empty()) {
    const auto [has, needs] = pairs.back();
    pairs.pop_back();
    const auto had = has.items();
    const auto needed = needs.items();
    if (had.size() != needed.size() || (!needs.is_object() && !needs.is_array() && has.copy() != needs.copy())) {
      return false;
    }
    for (std::size_t index = 0; index < had.size(); ++index) {
      pairs.emplace_back(had[index], needed[index]);
    }
    for (const std::string_view key : needs.keys()) {
      pairs.emplace_back(has[key], needs[key]);
    }
  }
  return true;
}

json::object status_of(const NodeAgent& agent, const Observation& seen, RequeueClock& clock) {
  const DaemonSet* set = agent.deploys_nothing() ? nullptr : seen.daemon_set;
  const std::int64_t placed = agent.deploys_nothing() ? 0 : seen.nodes_placed;
  const bool is_counted = set != nullptr && set->count("observedGeneration") > 0;
  const std::int64_t desired = is_counted ? set->count("desiredNumberScheduled") : placed;
  const std::int64_t ready = is_counted ? set->count("numberReady") : 0;

  const bool available = seen.failure.empty() && set != nullptr && set->is_rolled_out();
  std::optional<Cause> stuck;
  Cause state{available ? "AsExpected" : "RollingOut", fmt::format("{} of {} agents are Ready", ready, desired)};
  if (!seen.failure.empty()) {
    stuck = {"ApplyFailed", seen.failure};
  } else if (agent.deploys_nothing()) {
    state = {"NoCloud", "cloud is None, so nothing is deployed"};
  } else if (available && desired == 0) {
    state = {"NoNodesSelected", JsonView(agent.spec)["nodes"].text() == "All"
                                    ? "No node matches nodeSelector, so there is no agent"
                                    : "No node that matches nodeSelector has a label that marks it as a spot node, so "
                                      "there is no agent. With nodes: All, each gets one"};
  } else if (!available && set != nullptr) {
    stuck = why_stuck(agent, seen, clock);
  }
  state = stuck.value_or(state);

  json::object status{{"observedGeneration", agent.generation},
                      {"desiredAgents", desired},
                      {"readyAgents", ready},
                      {"nodesWithoutAgent", std::max<std::int64_t>(desired - ready, 0)}};
  json::array& conditions = status["conditions"].emplace_array();
  const bool progressing = !available && !stuck && !agent.deploys_nothing();
  for (const auto& [type, holds] : {std::pair{"Available", available}, std::pair{"Progressing", progressing},
                                    std::pair{"Degraded", stuck.has_value()}}) {
    conditions.emplace_back(
        kube::encode_condition(JsonView(agent.status), type, holds, state.reason, state.message, clock.now()));
  }
  return status;
}

}  // namespace lifeboat::node_agents
