#include <algorithm>
#include <map>

#include "cli/drain/drain_checks.hpp"
#include "cli/drain/drain_job.hpp"
#include "cli/drain/leaving_taints.hpp"
#include "cli/drain/shut_down.hpp"
#include "core/admission/admission.hpp"
#include "core/base/text.hpp"
#include "engine/watches/pause_watch.hpp"
#include "kube/paging.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration frame = 50ms;
constexpr Duration time_between_looks_at_lease = 2s;

std::string flags_to_resume(const Context& context) {
  const Share& pace = context.limits.max_in_group;
  std::string flags = context.policy.rules.replace_first ? " --replace-first" : "";
  flags += context.policy.rules.make_room ? " --make-room" : "";
  flags += context.settings.skips_eviction ? " --disable-eviction" : "";
  flags += context.settings.consent.unmanaged_pods ? " --force" : "";
  flags += context.settings.consent.local_data ? " --delete-emptydir-data" : "";
  flags += context.settings.ignores_pause ? " --ignore-pause" : "";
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
EvacuatorPolicy policy_as_evacuator(const Context& context) {
  EvacuatorPolicy policy = context.policy;
  policy.rules.pod_grace.reset();
  policy.rules.replace_first = false;
  policy.rules.make_room = false;
  policy.rules.skip_wait = 0s;
  policy.self = {.role = Role::Command, .name = excerpt(context.user, 64)};
  policy.own_sources = {source_name::command};
  return policy;
}

class DrainCommand : NonCopyable {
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
                  .policy = policy_},
        pauses_(is_pool_ ? caches_.pauses() : nullptr) {}

  Outcome run() {
    Loop& loop = services_.loop;
    const Instant began = loop.now();

    // At the last moment, since a signal can come just after this process has taken a node on.
    const OnExit at_exit([this] { write_exit_message(); });
    for (; !waiting_.empty() || !jobs_.empty() || !taints_.is_at_rest(); co_await loop.sleep(frame)) {
      if (nodes_.state() == kube::CacheState::Forbidden) {
        co_return fail("you may not list the nodes");
      }
      if (const Duration limit = context_.settings.timeout; limit > 0s && loop.now() - began > limit) {
        context_.exit_message.insert(context_.exit_message.begin(),
                                     prose(fmt::format("Not drained within {}.", format_duration(limit))));
        co_return ExitCode::TimedOut;
      }
      follow_pauses();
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
  // Of a pool, no node is cordoned or tainted while a Pause covers it or might. A single node is cordoned, and its
  // drain is then paused like any other.
  void follow_pauses() {
    if (!pauses_ || waiting_.empty()) {
      return;
    }
    RequeueClock clock(context_.client.now());
    const std::vector<Pause> standing = pauses_->standing(clock);
    const std::optional<Hold> unread = pauses_->hold();
    std::set<std::string> unpaused;
    for (const Node& node : waiting_) {
      const Node* current = nodes_.find(node.name);
      const auto hold = unread ? unread : hold_by_pause(standing, (current != nullptr ? *current : node).labels);
      if (hold && holds_reported_.insert(hold->message).second) {
        context_.terminal.complain(
            {prose(fmt::format("Waiting ({}): {}", name_of(hold->reason), hold->message), 0, Style::Yellow)});
      } else if (!hold && !pauses_->is_awaited()) {
        unpaused.insert(node.name);
      }
    }
    for (const std::string& name : unpaused) {
      if (!unpaused_.contains(name)) {
        taints_.add(name);
        slot_freed_ = true;
      }
    }
    unpaused_ = std::move(unpaused);
  }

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
      if (is_pool_ && !unpaused_.contains(node.name)) {
        continue;
      }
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
      if (job.does_the_work() || job.has_just_begun_the_work()) {
        drains.own_nodes.push_back(name);
      } else {
        std::ranges::move(job.detached_pods(), std::back_inserter(drains.others_detached_pods));
      }
    }
    const bool stops = !drains.own_nodes.empty() || (jobs_.empty() && !leader_.value_or(std::nullopt));
    context_.shut_down = [&context = context_, drains] { return shut_down(context, drains); };
    context_.exit_message.insert(
        context_.exit_message.end(),
        {prose(stops ? "With no controller to do the work, the drain stops here. Whatever was cordoned stays so."
                     : "The controller or the agent carries on with the nodes that were begun."),
         Line{.spans = {{"To resume: "}, {context_.command_line("drain", unfinished) + flags_to_resume(context_)}}},
         Line{.spans = {{"To undo:   "}, {context_.command_line("restore", begun_)}}}});
  }

  Context& context_;
  std::vector<Node> waiting_;
  bool is_pool_;
  LeavingTaints taints_;
  std::vector<std::string> begun_;
  DrainView view_;
  EvacuatorPolicy policy_;
  engine::Reporter reporter_;
  kube::Cache<Node> nodes_;
  engine::SharedCaches caches_;
  engine::Services services_;
  std::shared_ptr<engine::PauseWatch> pauses_;
  std::set<std::string> unpaused_;  // Of the nodes that wait.
  std::set<std::string> holds_reported_;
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
  if (context.settings.ignores_pause && nodes->size() > 1) {
    co_return fail("--ignore-pause is for one node, and {} are chosen. To drain them all, lift the pause",
                   nodes->size());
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
