// `lifeboat reboot`. It only makes a Maintenance and watches it: a reboot takes the controller's rights, and must go
// on when a laptop is closed.

#include <algorithm>

#include "cli/context.hpp"
#include "cli/drain/drain_view.hpp"
#include "cli/status/status_view.hpp"
#include "core/report/summary.hpp"
#include "kube/cache.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

constexpr Duration time_between_looks = 50ms;
constexpr Duration usual_reboot = 2min;
// Enough for a standby to take a dead leader's Lease.
constexpr Duration time_to_be_taken_up = 20s;

Lines how_to_call_off(const Context& context, std::string state, const Maintenance& maintenance) {
  const std::string undo = fmt::format("kubectl delete maintenance {}{}", maintenance.name, context.cluster_flags());
  return {prose(std::move(state)), Line{.spans = {{"To call it off: "}, {undo}}}};
}

class RebootCommand : NonCopyable {
 public:
  RebootCommand(Context& context, Maintenance made)
      : context_(context),
        made_(std::move(made)),
        view_(context.terminal, context.settings.format),
        maintenances_(
            context.client, context.log,
            {.what = "the Maintenance", .path = std::string(store::maintenances_path), .only_name = made_.name},
            store::decode_maintenance),
        nodes_(context.client, context.log,
               {.what = "the Nodes", .path = "/api/v1/nodes", .label_selector = context.settings.selector},
               store::decode_node),
        // An operation is taken off its node as soon as the last is done, which a frame could miss.
        subscription_(nodes_.subscribe_to_items([this](const Node& changed) { show(changed); })) {}

  Outcome run() {
    Loop& loop = context_.client.loop();
    context_.exit_message = how_to_call_off(
        context_, fmt::format("Maintenance {} stands, and the controller goes by it.", made_.name), made_);
    for (const Instant began = loop.now();; co_await loop.sleep(time_between_looks)) {
      if (const Duration limit = context_.settings.timeout; limit > 0s && loop.now() - began > limit) {
        context_.exit_message.insert(context_.exit_message.begin(),
                                     prose(fmt::format("Not done within {}.", format_duration(limit))));
        co_return ExitCode::TimedOut;
      }
      if (maintenances_.state() == kube::CacheState::Forbidden) {
        co_return fail("you may not read Maintenances");
      }
      const Maintenance* current = maintenances_.find(made_.name);
      if (current == nullptr && maintenances_.is_ready()) {
        context_.exit_message.clear();
        co_return fail("someone has deleted Maintenance {}", made_.name);
      }
      if (current == nullptr) {
        continue;
      }
      if (const std::string why = why_it_cannot_start(*current, loop.now() - began); !why.empty()) {
        co_return co_await give_up(why);
      }
      if (const auto outcome = follow(*current)) {
        co_return *outcome;
      }
    }
  }

 private:
  // It must not lie in wait, and reboot the nodes on the day that someone puts this right.
  [[nodiscard]] std::string why_it_cannot_start(const Maintenance& current, Instant::duration age) const {
    const json::value document = status_of(current);
    const JsonView status(document);
    const std::string reason = status["reason"].text();
    if (!status["phase"].exists() && age > time_to_be_taken_up) {
      return "no controller with --enable-maintenance has taken the Maintenance up";
    }
    const bool is_lacking =
        reason == name_of(HoldReason::MissingPrerequisite) || reason == name_of(HoldReason::InvalidSpec);
    return is_lacking && phases_.empty() ? status["message"].text() : "";
  }

  Outcome give_up(std::string why) {
    if (co_await context_.client.call(store::delete_maintenance(made_))) {
      context_.exit_message = {prose("Nothing was rebooted, and the Maintenance has been deleted.")};
    }
    co_return fail("{}", why);
  }

  std::optional<Result<ExitCode>> follow(const Maintenance& current) {
    const json::value document = status_of(current);
    const JsonView status(document);
    const std::string phase = status["phase"].text();
    const bool is_over =
        phase == "Complete" || phase == "Incomplete" || (phase == "Halted" && status["underWay"].items().empty());
    const std::string hold =
        status["reason"].exists() && status["underWay"].items().empty() ? status["message"].text() : "";
    if (is_over || (hold != hold_reported_ && !hold.empty())) {
      if (context_.settings.format == app::Format::Json) {
        context_.terminal.print_json(json::object{{"maintenance", current.name}, {"status", document}});
      } else {
        context_.terminal.print(maintenance_lines(current));
      }
    }
    hold_reported_ = hold;
    view_.redraw(static_cast<std::size_t>(status["waiting"].integer().value_or(0)), context_.client.now());
    if (!is_over) {
      return std::nullopt;
    }
    const std::vector<JsonView> failed = status["failedNodes"].items();
    if (phase == "Complete") {
      return ExitCode::Success;
    }
    if (failed.empty()) {
      context_.exit_message.clear();
      return fail("not every node was rebooted: {}",
                  store::condition_in(status["conditions"], "Complete")["message"].text());
    }
    const std::string name = failed.front()["name"].text();
    context_.exit_message.insert(context_.exit_message.begin() + 1,
                                 {Line{.spans = {{"To try again:   "}, {context_.command_line("retry", {name})}}},
                                  Line{.spans = {{"To skip it:     "}, {context_.command_line("restore", {name})}}}});
    return fail("node {} has failed: {}", name, failed.front()["message"].text());
  }

  void show(const Node& node) {
    const Operation* operation = node.find_operation(made_.uid);
    if (operation == nullptr) {
      view_.end(node.name, "");
      return;
    }
    const std::string_view phase = operation->is_skipped ? "Skipped" : describe_phase(*operation);
    if (phases_[node.name] != phase) {
      phases_[node.name] = phase;
      view_.say(node.name, ": " + to_lower(phase), phase == "Done" ? Style::Green : Style::Plain);
    } else if (!operation->is_under_way()) {
      return;
    }
    const Summary summary = summarize(node, context_.client.now());
    view_.note({.node = node.name,
                .phase = std::string(phase),
                .pods_left = summary.remaining.pods.value_or(0),
                .blockers = summary.remaining.blockers,
                .awaited = summary.settling.awaited,
                .note = summary.hold ? summary.hold->message : ""});
    if (!operation->is_under_way()) {
      view_.end(node.name, "");
    }
  }

  Context& context_;
  Maintenance made_;
  DrainView view_;
  std::map<std::string, std::string_view> phases_;
  std::string hold_reported_;
  kube::Cache<Maintenance> maintenances_;
  kube::Cache<Node> nodes_;
  kube::Cache<Node>::Subscription subscription_;
};

Outcome print_plan(Context& context, std::vector<Node> nodes) {
  std::ranges::sort(nodes, {}, [](const Node& node) { return maintenance_order({&node}); });
  context.limits = {.max_in_group = {.amount = 100, .percent = true},
                    .max_in_cluster = std::max(context.settings.max_unavailable.rounded_down(nodes.size()), 1UZ)};
  co_return co_await print_forecast(context, std::move(nodes), std::nullopt, usual_reboot);
}

}  // namespace

Outcome reboot(Context& context) {
  const app::CommandSettings& settings = context.settings;
  const auto selector = parse_selector(settings.selector);
  CO_RETURN_IF_ERROR_WHILE("--selector", selector);
  auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  if (!context.effects.permit("make a Maintenance")) {
    co_return co_await print_plan(context, std::move(*nodes));
  }
  const std::string reason = co_await stated_reason(context);
  const Maintenance wanted{.name = kube::random_name("reboot-", context.client.loop()),
                           .reason = reason,
                           .selector = *selector,
                           .node_names = settings.nodes,
                           .steps = {{.kind = StepKind::Reboot}},
                           .max_unavailable = settings.max_unavailable,
                           .makes_room = context.policy.rules.make_room,
                           .replaces_first = context.policy.rules.replace_first,
                           .force = settings.is_forced};
  // From the moment that it is sent, even if the command is interrupted or no answer comes.
  context.exit_message =
      how_to_call_off(context, fmt::format("Maintenance {} may have been made.", wanted.name), wanted);
  const auto reply = co_await kube::create_once(context.client, std::string(store::maintenances_path),
                                                store::maintenance_object(wanted));
  if (!reply) {
    if (!reply.error().is_outcome_unknown()) {
      context.exit_message.clear();
    }
    const bool lacks_crd = reply.error().code == 404 && reply.error().kind.empty();
    co_return fail("making the Maintenance: {}",
                   lacks_crd ? "the cluster does not have its CRD: apply the chart's crds/" : reply.error().text());
  }
  Maintenance made = store::decode_maintenance(JsonView(*reply));
  if (settings.format != app::Format::Json) {
    context.terminal.print(
        {prose(fmt::format("maintenance/{}: rebooting {}", made.name, count_of(nodes->size(), "node")))});
  }
  RebootCommand command(context, std::move(made));
  const OnExit clear_live_part([&context] { context.terminal.show({}); });
  co_return co_await command.run();
}

}  // namespace lifeboat::cli
