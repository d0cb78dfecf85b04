#include <algorithm>

#include "cli/context.hpp"
#include "core/base/text.hpp"
#include "core/notices/lifetime.hpp"
#include "core/pods/attempts.hpp"
#include "kube/paging.hpp"
#include "kube/requests.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {
namespace {

std::string explain(const kube::ApiError& error) {
  return error.code == 404 && error.kind.empty() ? "the cluster does not have the CRD of Pause: apply the chart's crds/"
                                                 : error.text();
}

// Those that are named, or all, or else the caller's own.
Task<Result<std::vector<Pause>>> choose_pauses(Context& context, std::vector<Pause> pauses) {
  const std::vector<std::string>& names = context.settings.pauses;
  for (const std::string& name : names) {
    if (std::ranges::count(pauses, name, &Pause::name) == 0) {
      co_return fail("there is no Pause \"{}\", and nothing was lifted", name);
    }
  }
  if (!names.empty()) {
    std::erase_if(pauses, [&](const Pause& each) { return std::ranges::count(names, each.name) == 0; });
  } else if (!context.settings.lifts_all && !pauses.empty()) {
    const auto user = co_await user_name(context.client);
    if (!user) {
      co_return fail("asking the API server who you are: {}. Name the Pauses to lift", user.error().message);
    }
    std::erase_if(pauses, [&](const Pause& each) { return each.user != *user; });
  }
  co_return pauses;
}

}  // namespace

Outcome pause(Context& context) {
  const app::CommandSettings& settings = context.settings;
  const auto selector = parse_selector(settings.selector);
  CO_RETURN_IF_ERROR_WHILE("--selector", selector);
  // A selector with a slip in it would pause nothing, and say that it had.
  const auto nodes = settings.selector.empty() ? std::vector<Node>{} : co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  const std::string what = settings.selector.empty() ? "all nodes" : count_of(nodes->size(), "node");
  if (!context.effects.permit("make a Pause")) {
    context.terminal.print({prose("Would pause " + what)});
    co_return ExitCode::Success;
  }
  // In an incident, the pause matters more than the name on it.
  const std::string user = (co_await user_name(context.client)).value_or("");
  Pause wanted{.name = kube::random_name("pause-", context.client.loop()),
               .reason = std::string(trim(settings.reason)),
               .by = describe_person(context.user, user),
               .selector = *selector,
               .user = user};
  if (settings.pause_length) {
    wanted.until = context.client.now() + *settings.pause_length;
  }
  const auto reply =
      co_await kube::create_once(context.client, std::string(store::pauses_path), store::pause_object(wanted));
  if (!reply) {
    co_return fail("making the Pause: {}{}", explain(reply.error()),
                   reply.error().is_outcome_unknown() ? ". It may stand all the same, as pause/" + wanted.name : "");
  }
  const Pause made = store::decode_pause(JsonView(*reply));
  context.terminal.print(
      {prose(fmt::format("pause/{}: {} paused {}", made.name, what, made.describe()), 0, Style::Yellow),
       prose("Drains that a cloud's deadline calls for go on."),
       prose("Only Lifeboat is paused. Karpenter, cluster-autoscaler and other tools that drain nodes go on."),
       Line{.spans = {{"To lift it: "},
                      {fmt::format("{} resume{}{}", settings.program, user.empty() ? " " + made.name : "",
                                   context.cluster_flags())}}}});
  co_return ExitCode::Success;
}

Outcome resume(Context& context) {
  auto listed = co_await kube::list_all(context.client, {.path = std::string(store::pauses_path)}, store::decode_pause);
  if (!listed) {
    co_return fail("listing the Pauses: {}", explain(listed.error()));
  }
  std::vector<Pause>& pauses = *listed;
  const auto chosen = co_await choose_pauses(context, pauses);
  CO_RETURN_IF_ERROR(chosen);
  const bool is_real = context.effects.permit("lift Pauses");
  std::vector<std::string> failures;
  for (const Pause& each : *chosen) {
    if (const auto reply = is_real ? co_await context.client.call(store::delete_pause(each)) : json::value();
        !reply && reply.error().code != 404) {
      failures.push_back(fmt::format("deleting Pause {}: {}", each.name, reply.error().text()));
    } else {
      context.terminal.print({prose(
          fmt::format("pause/{} {}. It was {}", each.name, is_real ? "lifted" : "would be lifted", each.describe()), 0,
          Style::Green)});
    }
  }
  std::erase_if(pauses, [&](const Pause& each) {
    return !each.stands(context.client.now()) || std::ranges::count(*chosen, each.name, &Pause::name) > 0;
  });
  for (const Pause& each : pauses) {
    context.terminal.print(
        {prose(fmt::format("pause/{} still stands, {}", each.name, each.describe()), 0, Style::Yellow),
         Line{.spans = {{"To lift it: "}, {context.command_line("resume", {each.name})}}}});
  }
  if (chosen->empty() && pauses.empty()) {
    context.terminal.print({prose("Nothing is paused.")});
  }
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
