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
              std::bind_front(ask_each_once<aws::Answer<bool>>, std::bind_front(&Membership::has_node_in, this))) {}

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

Task<aws::Answer<bool>> Membership::has_node_in(std::string group) {
  const auto members = co_await aws::instances_in_group(services_.aws, group);
  CO_RETURN_IF_ERROR(members);
  if (std::ranges::any_of(*members | std::views::keys, [this](const std::string& id) {
        return !services_.instances.nodes_of(id).empty() || services_.instances.has_left(id);
      })) {
    our_groups_.insert(group);
  }
  co_return our_groups_.contains(group);
}

}  // namespace lifeboat::queue
