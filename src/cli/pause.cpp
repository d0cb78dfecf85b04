#include "store/pause.hpp"

#include "cli/context.hpp"
#include "cli/selector_text.hpp"
#include "core/base/text.hpp"
#include "kube/paging.hpp"
#include "net/url.hpp"

namespace lifeboat::cli {
namespace {

std::string explain(const kube::ApiError& error) {
  return error.code == 404 && error.kind.empty() ? "the cluster does not have the CRD of Pause: apply the chart's crds/"
                                                 : error.text();
}

// The API server's name for a person is often shared, as "kubernetes-admin" is.
Task<std::string> who_is_asking(Context& context) {
  const auto review = co_await context.client.call(
      {.method = "POST", .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = "{}"});
  const std::string known_as = review ? JsonView(*review)["status"]["userInfo"]["username"].text() : "";
  const bool has_two_names = !known_as.empty() && !context.user.empty() && known_as != context.user;
  co_return excerpt(has_two_names ? fmt::format("{} ({})", context.user, known_as) : std::max(context.user, known_as),
                    128);
}

}  // namespace

Outcome pause(Context& context) {
  const app::CommandSettings& settings = context.settings;
  const auto selector = parse_selector(settings.selector);
  if (!selector) {
    co_return fail_while("--selector", selector.error());
  }
  // A selector with a slip in it would pause nothing, and say that it had.
  const auto nodes = settings.selector.empty() ? std::vector<Node>{} : co_await chosen_nodes(context);
  if (!nodes) {
    co_return std::unexpected(nodes.error());
  }
  const std::string what = settings.selector.empty() ? "all nodes" : count_of(nodes->size(), "node");
  if (!context.effects.permit_silently()) {
    context.terminal.print({prose("Would pause " + what)});
    co_return ExitCode::Success;
  }
  Pause wanted{
      .reason = std::string(trim(settings.pause_reason)), .by = co_await who_is_asking(context), .selector = *selector};
  if (settings.pause_length) {
    wanted.until = context.client.now() + *settings.pause_length;
  }
  const auto reply = co_await context.client.call(store::create_pause(wanted));
  if (!reply) {
    co_return fail("making the Pause: {}", explain(reply.error()));
  }
  const Pause made = store::decode_pause(JsonView(*reply));
  context.terminal.print(
      {prose(fmt::format("pause/{}: {} paused {}", made.name, what, made.describe()), 0, Style::Yellow),
       prose("Drains that a cloud's deadline calls for go on."),
       Line{.spans = {{"To lift it: "}, {fmt::format("{} resume{}", settings.program, context.cluster_flags())}}}});
  co_return ExitCode::Success;
}

Outcome resume(Context& context) {
  std::vector<Pause> pauses;
  const auto listed = co_await kube::list_objects(context.client, std::string(store::pauses_path), "", false,
                                                  [&](JsonView each) { pauses.push_back(store::decode_pause(each)); });
  if (!listed) {
    co_return fail("listing the Pauses: {}", explain(listed.error()));
  }
  const bool is_real = context.effects.permit_silently();
  std::vector<std::string> failures;
  for (const Pause& each : pauses) {
    if (!each.is_by_command) {
      if (each.stands(context.client.now())) {
        context.terminal.print({prose(
            fmt::format("pause/{0} still stands, {1}. This command did not make it: kubectl delete pause {0} lifts it",
                        each.name, each.describe()),
            0, Style::Yellow)});
      }
      continue;
    }
    const kube::Call deletion{.method = "DELETE",
                              .path = fmt::format("{}/{}", store::pauses_path, net::url_encode(each.name))};
    if (const auto reply = is_real ? co_await context.client.call(deletion) : json::value();
        !reply && reply.error().code != 404) {
      failures.push_back(fmt::format("deleting Pause {}: {}", each.name, reply.error().text()));
    } else {
      context.terminal.print(
          {prose(fmt::format("pause/{} {}", each.name, is_real ? "lifted" : "would be lifted"), 0, Style::Green)});
    }
  }
  if (std::ranges::none_of(
          pauses, [&](const Pause& each) { return each.is_by_command || each.stands(context.client.now()); })) {
    context.terminal.print({prose("Nothing is paused.")});
  }
  co_return failures.empty() ? Result<ExitCode>(ExitCode::Success) : fail("{}", join(failures, "; "));
}

}  // namespace lifeboat::cli
