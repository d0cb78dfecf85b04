// What the owner of a replaced Machine or NodeClaim wants, and has.

#include "providers/machine_api/machine_api.hpp"

namespace lifeboat::providers {

Task<Result<GroupSize>> MachineApi::group_size(NodeRecord replaced) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(replaced.owner, ' ')) {
    parts.emplace_back(part.begin(), part.end());
  }
  parts.resize(4);
  const auto [api_version, kind, space, name] = std::tie(parts[0], parts[1], parts[2], parts[3]);
  GroupSize group{.owner = fmt::format("{} {}{}", kind, space.empty() ? "" : space + "/", name)};

  const auto reply = co_await client_.call({.path = kube::path_of(api_version, space, to_lower(kind) + "s", name)});
  if (!reply && reply.error().code != 403 && reply.error().code != 404) {
    co_return fail_while("reading " + group.owner, reply.error());
  }
  if (!cache_.is_ready() || !cache_.read_error().empty()) {
    co_return fail("the {}s cannot be read", platform_.kind);
  }

  const Time began = replaced.operation.step->began;
  std::size_t registered = 0;
  for (const auto& [key, machine] : cache_.items()) {
    const bool is_the_old_one = machine.node_name == replaced.name && machine.created <= began &&
                                node_of(machine) != nullptr && node_of(machine)->uid == replaced.node_uid;
    if (machine.owner == replaced.owner && !machine.is_deleted && !machine.awaits_remediation && !is_the_old_one) {
      group.count(node_of(machine), replaced.operation.began);
      registered += node_of(machine) != nullptr ? 1 : 0;
    }
  }
  const JsonView owner = reply ? JsonView(*reply) : JsonView();
  if (owner["metadata"]["deletionTimestamp"].exists()) {
    group.wanted = 0;
  } else if (const auto replicas = owner["spec"]["replicas"].integer()) {
    group.wanted = static_cast<std::size_t>(std::max<std::int64_t>(*replicas, 0));
  } else if (platform_.surge == MachineFacts::Surge::ByPlaceholders) {
    group.wanted = registered;  // It starts only what pods need, so the workloads tell the rest.
  }
  co_return group;
}

}  // namespace lifeboat::providers
