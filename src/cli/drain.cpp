#include <algorithm>
#include <map>

#include "cli/drain_job.hpp"
#include "cli/drain_wind_up.hpp"
#include "cli/leaving_taints.hpp"
#include "core/admission/admission.hpp"
#include "core/base/text.hpp"
#include "kube/paging.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration frame = 50ms;
constexpr Duration time_between_looks_at_lease = 2s;

std::string objection_to(const Pod& pod, const Context& context) {
  const app::CommandSettings& settings = context.settings;
  if (pod.finished || pod.mirror) {
    return "";
  }
  if (pod.from_daemon_set) {
    return settings.ignores_daemon_sets ? "" : "is a DaemonSet's, and --ignore-daemonsets is false";
  }
  if (pod.has_local_data && !settings.deletes_local_data) {
    return "has an emptyDir, and --delete-emptydir-data is false";
  }
  return pod.owner_kind.empty() && !pod.is_detached() && !settings.evicts_unmanaged
             ? "has no controller, and --force is false"
             : "";
}

// As kubectl does, refuse to begin, on any node, if a pod is one that the flags protect.
Task<Result<>> check_pods(Context& context, const std::vector<Node>& nodes) {
  const app::CommandSettings& settings = context.settings;
  if (settings.evicts_unmanaged && settings.ignores_daemon_sets && settings.deletes_local_data) {
    co_return {};
  }
  std::vector<std::string> objections;
  for (const Node& node : nodes) {
    const auto listed = co_await kube::list_objects(
        context.client, "/api/v1/pods", "&fieldSelector=" + net::url_encode("spec.nodeName=" + node.name), false,
        [&](JsonView object) {
          const Pod pod = store::decode_pod(object);
          if (const std::string objection = objection_to(pod, context); !objection.empty()) {
            objections.push_back(fmt::format("pod {} {}", pod.full_name(), objection));
          }
        });
    if (!listed) {
      co_return fail("listing the pods of node {}: {}", node.name, listed.error().text());
    }
  }
  co_return objections.empty() ? Result<>() : fail("nothing was changed: {}", excerpt(join(objections, "; "), 2000));
}

std::string flags_to_resume(const Context& context) {
  const Share& pace = context.limits.most_in_group;
  std::string flags = context.policy.rules.replace_first ? " --replace-first" : "";
  flags += context.policy.rules.make_room ? " --make-room" : "";
  flags += context.settings.skips_eviction ? " --disable-eviction" : "";
  if (context.policy.settle_timeout_is_given) {
    flags += " --settle-timeout=" + format_duration(context.policy.rules.settle_timeout);
  }
  if (const auto deadline = context.settings.deadline) {
    flags += " --deadline=" + format_duration(*deadline);
  }
  if (const auto grace = context.policy.rules.pod_grace) {
    flags += fmt::format(" --grace-period={}", grace->count());
  }
  if (const Seconds skip_wait = context.policy.rules.skip_wait; skip_wait > 0s) {
    flags += fmt::format(" --skip-wait-for-delete-timeout={}", skip_wait.count());
  }
  const bool has_many = context.settings.nodes.size() != 1;
  return has_many ? fmt::format("{} --max-concurrent-drains={}{}", flags, pace.amount, pace.percent ? "%" : "") : flags;
}

// What was typed goes into the notice, and nowhere else: a later drain of the node must not find it among the rules.
Policy policy_as_evacuator(const Context& context) {
  Policy policy = context.policy;
  policy.rules.pod_grace.reset();
  policy.rules.replace_first = false;
  policy.rules.make_room = false;
  policy.rules.skip_wait = 0s;
  policy.self = {.role = Role::Command, .name = excerpt(context.user, 64)};
  policy.own_sources = {source_name::command};
  return policy;
}

class DrainCommand : Pinned {
 public:
  DrainCommand(Context& context, std::vector<Node> nodes)
      : context_(context),
        waiting_(std::move(nodes)),
        is_pool_(waiting_.size() > 1),
        taints_(context),
        view_(context.terminal, context.settings.format),
        policy_(policy_as_evacuator(context)),
        reporter_(context.client, context.log, {.component = "lifeboat"}, true),
        // Pacing goes by the size of each node's group, and one node needs none.
        nodes_(context.client, context.log,
               {.what = "the Nodes",
                .path = "/api/v1/nodes",
                .only_name = waiting_.size() == 1 ? waiting_.front().name : ""},
               store::decode_node),
        caches_(context.client, context.log),
        services_{.loop = context.client.loop(),
                  .client = context.client,
                  .reporter = reporter_,
                  .effects = context.effects,
                  .nodes = nodes_,
                  .caches = caches_,
                  .policy = policy_} {}

  Outcome run() {
    Loop& loop = services_.loop;
    const Instant began = loop.now();
    for (const Node& node : is_pool_ ? waiting_ : std::vector<Node>{}) {
      taints_.add(node.name);
    }
    write_exit_message();
    for (; !waiting_.empty() || !jobs_.empty() || !taints_.is_at_rest(); co_await loop.sleep(frame)) {
      if (nodes_.state() == kube::CacheState::Forbidden) {
        co_return fail("you may not list the nodes");
      }
      if (const Duration limit = context_.settings.timeout; limit > 0s && loop.now() - began > limit) {
        context_.exit_message.insert(context_.exit_message.begin(),
                                     prose(fmt::format("Not drained within {}.", format_duration(limit))));
        co_return ExitCode::TimedOut;
      }
      // No pod moves until it is known which nodes it should keep off.
      if (nodes_.is_ready() && (!begun_.empty() || taints_.is_at_rest())) {
        co_await look_for_controller();
        if (const auto advanced = co_await advance(); !advanced) {
          co_await reporter_.flush();
          co_return std::unexpected(advanced.error());
        }
      }
    }
    co_await reporter_.flush();
    co_return ExitCode::Success;
  }

 private:
  Task<> look_for_controller() {
    if (services_.loop.now() >= next_look_at_lease_) {
      leader_ = co_await store::find_leader(context_.client);
      next_look_at_lease_ = services_.loop.now() + time_between_looks_at_lease;
    }
  }

  Task<Result<>> advance() {
    if (slot_freed_) {
      slot_freed_ = false;
      start_more();
    }
    write_exit_message();
    for (auto job = jobs_.begin(); job != jobs_.end();) {
      const auto done = co_await job->second.advance(leader_);
      if (!done) {
        co_return std::unexpected(done.error());
      }
      slot_freed_ = slot_freed_ || *done;
      if (*done && is_pool_) {
        taints_.remove(job->first);
      }
      job = *done ? jobs_.erase(job) : std::next(job);
    }
    write_exit_message();
    view_.redraw(waiting_.size(), context_.client.now());
    co_return {};
  }

  void start_more() {
    FleetView fleet;
    for (const auto& [name, node] : nodes_.items()) {
      ++fleet.group_sizes[group_of(node, context_.limits)];
    }
    for (const auto& [name, job] : jobs_) {
      fleet.drains.push_back({.node = &job.as_it_began(), .state = {.phase = DrainState::Phase::Draining}});
    }
    for (const Node& node : waiting_) {
      const Rank rank = place_in_line(node, fleet.drains.size());
      fleet.drains.push_back({.node = &node, .state = {.phase = DrainState::Phase::Waiting, .rank = rank}});
    }
    for (const std::string& name : admit(std::move(fleet), context_.limits).drains) {
      const auto node = std::ranges::find(waiting_, name, &Node::name);
      jobs_.try_emplace(name, context_, services_, view_, *node, is_pool_);
      begun_.push_back(name);
      waiting_.erase(node);
    }
  }

  void write_exit_message() {
    std::vector<std::string> unfinished;
    std::ranges::transform(jobs_, std::back_inserter(unfinished), [](const auto& job) { return job.first; });
    std::ranges::transform(waiting_, std::back_inserter(unfinished), &Node::name);
    UnfinishedDrains drains{.self = policy_.self, .tainted_nodes = is_pool_ ? unfinished : std::vector<std::string>{}};
    for (const auto& [name, job] : jobs_) {
      if (job.does_the_work()) {
        drains.own_nodes.push_back(name);
      } else {
        std::ranges::move(job.detached_pods(), std::back_inserter(drains.others_detached_pods));
      }
    }
    const bool stops = !drains.own_nodes.empty() || (jobs_.empty() && !leader_.value_or(std::nullopt));
    context_.wind_up = [&context = context_, drains] { return wind_up(context, drains); };
    context_.exit_message = {
        prose(stops ? "With no controller to do the work, the drain stops here. Whatever was cordoned stays so."
                    : "The controller or the agent carries on with the nodes that were begun."),
        Line{.spans = {{"To resume: "}, {context_.command_line("drain", unfinished) + flags_to_resume(context_)}}},
        Line{.spans = {{"To undo:   "}, {context_.command_line("restore", begun_)}}}};
  }

  Context& context_;
  std::vector<Node> waiting_;
  bool is_pool_;
  LeavingTaints taints_;
  std::vector<std::string> begun_;
  DrainView view_;
  Policy policy_;
  engine::Reporter reporter_;
  kube::Cache<Node> nodes_;
  engine::SharedCaches caches_;
  engine::Services services_;
  LeaderSearch leader_;
  Instant next_look_at_lease_;
  bool slot_freed_ = true;
  std::map<std::string, DrainJob> jobs_;
};

}  // namespace

Outcome drain(Context& context) {
  auto nodes = co_await chosen_nodes(context);
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  if (const auto checked = co_await check_pods(context, *nodes); !checked) {
    co_return std::unexpected(checked.error());
  }
  if (!context.effects.permit_silently()) {
    co_return co_await print_forecast(context, std::move(*nodes), context.settings.deadline);
  }

  DrainCommand campaign(context, std::move(*nodes));
  const OnExit clear_live_part([&context] { context.terminal.show({}); });
  co_return co_await campaign.run();
}

}  // namespace lifeboat::cli
