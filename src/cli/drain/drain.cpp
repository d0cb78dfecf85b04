#include <algorithm>
#include <map>

#include "app/wiring.hpp"
#include "cli/context.hpp"
#include "cli/drain/drain_job.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"
#include "engine/watches/pause_watch.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "runtime/parallel.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration frame = 50ms;
constexpr Duration time_between_looks_at_lease = 2s;

std::string flags_to_resume(const Context& context) {
  std::string flags;
  if (const auto stated = context.policy.rules.replace_first) {
    flags = *stated ? " --replace-first" : " --replace-first=false";
  }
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
  return context.limits.is_stated ? flags + " --max-concurrent-drains=" + context.limits.max_in_group.text() : flags;
}

std::vector<std::string> names_of(const std::vector<Node>& nodes) { return collect(nodes, &Node::name); }

// What was typed goes into the notice, and nowhere else: a later drain of the node must not find it among the rules.
app::Settings as_evacuator(const Context& context) {
  app::Settings settings{.policy = context.policy, .emit_events = true};
  EvacuatorPolicy& policy = settings.policy;
  policy.rules.pod_grace.reset();
  policy.rules.replace_first.reset();
  policy.rules.make_room = false;
  policy.rules.skip_wait = 0s;
  policy.self = {.role = Role::Command, .name = excerpt(context.user, 64)};
  policy.own_sources = {source_name::command};
  return settings;
}

// Stores the nodes' notices, and then follows them. The command is an evacuator and an admitter like a controller, and
// stands by for as long as a controller or an agent does the work.
class DrainCommand : NonCopyable {
 public:
  DrainCommand(Context& context, std::vector<Node> nodes, ManualDrain request)
      : context_(context),
        waiting_(std::move(nodes)),
        request_(std::move(request)),
        is_pool_(waiting_.size() > 1),
        view_(context.terminal, context.settings.format),
        settings_(as_evacuator(context)),
        // Pacing goes by all the other nodes, and one node is not paced.
        nodes_(context.client, context.log,
               {.what = "the Nodes", .path = "/api/v1/nodes", .only_name = is_pool_ ? "" : waiting_.front().name},
               store::decode_node),
        engine_(context.client, nodes_, settings_, context.log, {}, nullptr) {}

  Outcome run() {
    Loop& loop = services_.loop;
    const Instant began = loop.now();
    // At the last moment, since a signal can come just after this process has taken a node on.
    const OnExit at_exit([this] { write_exit_message(); });
    Result<> advanced;
    for (; advanced && (!waiting_.empty() || !jobs_.empty()); co_await loop.sleep(time_to_next_frame())) {
      if (nodes_.state() == kube::CacheState::Forbidden) {
        co_return fail("you may not list the nodes");
      }
      if (const Duration limit = context_.settings.timeout; limit > 0s && loop.now() - began > limit) {
        context_.exit_message.push_back(prose(fmt::format("Not drained within {}.", format_duration(limit))));
        co_return ExitCode::TimedOut;
      }
      if (nodes_.is_ready() && loop.now() >= next_look_at_lease_) {
        leader_ = co_await store::find_leader(context_.client);
        next_look_at_lease_ = loop.now() + time_between_looks_at_lease;
      }
      if (nodes_.is_ready()) {
        advanced = co_await (fleet_ ? advance() : begin());
      }
    }
    co_await services_.reporter.flush(longest_wait_for_events);
    co_return advanced ? Result<ExitCode>(ExitCode::Success) : std::unexpected(advanced.error());
  }

 private:
  // Each frame looks at every node that has begun.
  [[nodiscard]] Duration time_to_next_frame() const { return std::clamp<Duration>(std::ssize(jobs_) * 1ms, frame, 1s); }

  Task<> store_notice(Time began, Result<>& outcome, std::size_t index) {
    const Node& chosen = waiting_[index];
    // The oldest notice goes first, so the nodes go in the order in which they were given.
    const Time seen = began + Duration{index};
    const auto stored = !outcome ? std::unexpected(outcome.error())
                                 : co_await change_node(context_.client, chosen.name, [&](const Node& node) {
                                     Node wanted = node;
                                     request_drain(wanted, request_, seen);
                                     return node.uid == chosen.uid ? store::patch_marks(node, wanted) : std::nullopt;
                                   });
    if (stored) {
      nodes_.update_from_response(JsonView(*stored));
    } else if (nodes_.find(chosen.name) != nullptr) {
      outcome = std::unexpected(stored.error());
    }
  }

  Task<Result<>> begin() {
    const bool detaches = context_.settings.detaches;
    if (detaches && leader_ && !*leader_) {
      waiting_.clear();
      co_return fail("no controller is running to leave the nodes to, so nothing was changed. Run it without --detach");
    }
    // A single node's pods are listed first, so that each is seen to go.
    if (!is_pool_ && !detaches && !start_job(waiting_.front()).show_pods(waiting_.front())) {
      co_return {};
    }
    Result<> stored;
    co_await for_each_index(
        services_.loop, waiting_.size(),
        std::bind_front(&DrainCommand::store_notice, this, context_.client.now(), std::ref(stored)));
    if (!stored) {
      co_return stored;
    }
    if (detaches) {
      std::ranges::for_each(waiting_, [this](const Node& node) { view_.end_queued(node.name); });
      context_.terminal.complain({Line{.spans = {{"The controller drains each in its turn. To follow it: "},
                                                 {context_.command_line("status", names_of(waiting_)) + " --watch"}}}});
      waiting_.clear();
      co_return {};
    }
    const std::vector<std::string> names = names_of(waiting_);
    Limits limits = context_.limits;
    limits.is_stated = false;  // The flag is in the notices, and it is no controller's.
    fleet_.emplace(services_, context_.log, std::move(limits), std::set(names.begin(), names.end()));
    co_return co_await advance();
  }

  DrainJob& start_job(const Node& node) {
    const auto [job, is_new] = jobs_.try_emplace(node.name, context_, services_, view_, node, is_pool_);
    if (is_new) {
      begun_.push_back(node.name);
    }
    return job->second;
  }

  // Its turn has come, or it will have none.
  [[nodiscard]] bool has_left_line(const Node& chosen) const {
    const Node* node = nodes_.find(chosen.name);
    const Notice* notice = node != nullptr && node->uid == chosen.uid ? find_drain_request(*node) : nullptr;
    return notice == nullptr || !notice->is_paced || notice->action == Action::Drain;
  }

  void report_hold(const Node& chosen) {
    const std::optional<Hold>& hold = find_drain_request(*nodes_.find(chosen.name))->hold;
    // The command shows the workloads of its own nodes itself.
    const bool is_news =
        hold && (jobs_.empty() || (hold->reason != HoldReason::Settling && hold->reason != HoldReason::Halted));
    if (is_news && holds_reported_.insert(hold->message).second) {
      context_.terminal.complain(
          {prose(fmt::format("Waiting ({}): {}", name_of(hold->reason), hold->message), 0, Style::Yellow)});
    }
  }

  Task<Result<>> advance() {
    const auto controller = leader_.value_or(std::nullopt);
    fleet_->expect_controller(controller ? std::optional(NodeOwner{.evacuator = controller->evacuator}) : std::nullopt);
    std::ranges::for_each(waiting_, [this](const Node& each) {
      if (has_left_line(each)) {
        start_job(each);
      }
    });
    std::erase_if(waiting_, [this](const Node& each) { return jobs_.contains(each.name); });
    std::ranges::for_each(waiting_, [this](const Node& each) { report_hold(each); });
    for (auto job = jobs_.begin(); job != jobs_.end();) {
      const auto done = co_await job->second.advance(*fleet_, leader_);
      CO_RETURN_IF_ERROR(done);
      if (*done) {
        fleet_->leave(job->first);
      }
      job = *done ? jobs_.erase(job) : std::next(job);
    }
    view_.redraw(waiting_.size(), context_.client.now());
    co_return {};
  }

  void write_exit_message() {
    std::vector<std::string> unfinished = names_of(waiting_);
    std::erase_if(unfinished, [this](const std::string& name) { return jobs_.contains(name); });
    UnfinishedDrains drains{.self = services_.policy.self, .batch = request_.notice.batch, .waiting_nodes = unfinished};
    for (const auto& [name, job] : jobs_ | std::views::reverse) {
      unfinished.insert(unfinished.begin(), name);
    }
    for (const std::string& name : unfinished) {
      const engine::Evacuator* evacuator = fleet_ ? fleet_->find(name) : nullptr;
      const bool has_begun = evacuator != nullptr && evacuator->handover_state() &&
                             evacuator->drain_state()->phase != DrainState::Phase::Waiting;
      if (has_begun && std::ranges::count(begun_, name) == 0) {
        begun_.push_back(name);
      }
      if (has_begun && evacuator->handover_state()->handover != Handover::StandBy) {
        drains.own_nodes.push_back(name);
      } else if (const DrainJob* job = find_value(jobs_, name)) {
        append(drains.others_detached_pods, job->detached_pods(evacuator));
      }
    }
    if (unfinished.empty()) {
      return;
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
  ManualDrain request_;
  bool is_pool_;
  std::vector<std::string> begun_;
  DrainView view_;
  app::Settings settings_;
  kube::Cache<Node> nodes_;
  app::EngineParts engine_;
  const engine::Services& services_ = engine_.services();
  std::set<std::string> holds_reported_;
  LeaderSearch leader_;
  Instant next_look_at_lease_;
  std::optional<engine::Fleet> fleet_;
  std::map<std::string, DrainJob> jobs_;
};

}  // namespace

Outcome drain(Context& context) {
  auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  if (context.settings.ignores_pause && nodes->size() > 1) {
    co_return fail("--ignore-pause is for one node, and {} are chosen. To drain them all, lift the pause",
                   nodes->size());
  }
  CO_RETURN_IF_ERROR(co_await check_pods(context, *nodes));
  if (!context.effects.permit("drain nodes")) {
    co_return co_await print_forecast(context, std::move(*nodes), context.settings.deadline);
  }

  ManualDrain request = context.manual_drain(context.settings.deadline);
  if (const std::string reason = co_await stated_reason(context); !reason.empty()) {
    request.notice.description = "A drain by hand, " + reason;
  }
  if (nodes->size() > 1 || context.settings.detaches) {
    request.notice.batch = kube::random_name("drain-", context.client.loop());
  }
  DrainCommand command(context, std::move(*nodes), std::move(request));
  const OnExit clear_live_part([&context] { context.terminal.show({}); });
  co_return co_await command.run();
}

}  // namespace lifeboat::cli
