#include "sources/queue/membership.hpp"

namespace lifeboat::queue {
namespace {

constexpr std::size_t max_groups = 1000;

// The installers that put the cluster's name in a tag's value.
constexpr auto naming_tags =
    std::to_array<std::string_view>({"aws:eks:cluster-name", "eks:cluster-name", "eks:eks-cluster-name",
                                     "KubernetesCluster", "alpha.eksctl.io/cluster-name"});

bool has_chosen_tag(const Settings& settings) { return settings.managed_tag != default_managed_tag; }

}  // namespace

bool is_tagged_as_ours(const aws::Instance& instance, const Settings& settings) {
  const std::string& cluster = settings.cluster_name;
  return std::ranges::any_of(instance.tags, [&](const auto& tag) {
    const auto& [key, value] = tag;
    const bool names_cluster =
        key == "kubernetes.io/cluster/" + cluster || (value == cluster && std::ranges::count(naming_tags, key) > 0);
    return (has_chosen_tag(settings) && key == settings.managed_tag) || (!cluster.empty() && names_cluster);
  });
}

Membership::Membership(const Services& services)
    : services_(services),
      our_groups_(max_groups),
      groups_(services.loop, {.size = max_groups, .linger = 100ms},
              std::bind_front(&Membership::look_for_nodes, this)) {}

Task<aws::Answer<bool>> Membership::is_ours(Event event) {
  Instances& instances = services_.instances;
  const std::string& group = event.notice.hook.group;
  if (!instances.nodes_of(event.instance).empty() || instances.has_left(event.instance)) {
    our_groups_.insert(group);
  }
  if (our_groups_.contains(group)) {
    co_return true;
  }
  if (has_chosen_tag(services_.settings) || !services_.settings.cluster_name.empty()) {
    const auto found = co_await instances.look_up(event.instance);
    CO_RETURN_IF_ERROR(found);
    if (*found && is_tagged_as_ours(**found, services_.settings)) {
      co_return true;
    }
  }
  co_return co_await groups_.ask(group);
}

Task<std::vector<aws::Answer<bool>>> Membership::look_for_nodes(std::vector<std::string> groups) {
  const Instances& instances = services_.instances;
  const auto has_node = [&](const auto& member) {
    return !instances.nodes_of(member.first).empty() || instances.has_left(member.first);
  };
  std::map<std::string, aws::Answer<bool>> known;
  std::vector<aws::Answer<bool>> answers;
  for (const std::string& group : groups) {
    if (!known.contains(group)) {
      const auto members = co_await aws::instances_in_group(services_.aws, group);
      known[group] =
          members ? aws::Answer<bool>(std::ranges::any_of(*members, has_node)) : std::unexpected(members.error());
    }
    if (answers.emplace_back(known[group]).value_or(false)) {
      our_groups_.insert(group);
    }
  }
  co_return answers;
}

}  // namespace lifeboat::queue
