// `lifeboat fence`. It sets the marks itself, since the controller may have been on the dead node.

#include "cli/context.hpp"
#include "core/notices/fencing.hpp"
#include "core/notices/listing.hpp"
#include "core/stages/marks.hpp"
#include "engine/reporter.hpp"
#include "kube/paging.hpp"
#include "store/custom_resources.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

Result<> check_fence(const Node& node) {
  if (node.readiness == Readiness::Ready) {
    return fail("node {} is Ready, so its machine is running. Fencing it would let its pods run twice", node.name);
  }
  if (node.unreadable_record && node.unreadable_record->from_later_release) {
    return fail("a later release of Lifeboat has marked node {}", node.name);
  }
  return {};
}

Task<Result<>> check_pauses(Context& context, const Node& node) {
  const auto listed =
      co_await kube::list_all(context.client, {.path = std::string(store::pauses_path)}, store::decode_pause);
  CO_RETURN_IF_ERROR_WHILE("reading the Pauses, which --ignore-pause does without", kube::ignore_not_found(listed));
  std::vector<Pause> pauses = listed.value_or(std::vector<Pause>{});
  std::erase_if(pauses, [&](const Pause& each) { return !each.stands(context.client.now()); });
  const auto hold = hold_by_pause(pauses, node.labels);
  co_return hold ? fail("{}. To fence node {} all the same, add --ignore-pause", hold->message, node.name) : Result<>();
}

void mark_as_fenced(Node& node, const Notice& notice, Time now) {
  if (!node.is_fenced()) {
    apply_report(node, notice, now);
  }
  node.record = node.record.copy().value_or(Record{});
  Notice* stored = find_pointer(node.notices,
                                [](const Notice& each) { return each.kind == NoticeKind::Fenced && each.is_active(); });
  if (stored == nullptr) {
    return;
  }
  stored->action = Action::Drain;
  if (std::ranges::count(node.record->notices, stored->name) == 0) {
    node.record->notices.push_back(stored->name);
  }
  add_cordon(node);
  mark_power(node, Power::Off);
}

}  // namespace

Outcome fence(Context& context) {
  const auto nodes = co_await chosen_nodes(context);
  CO_RETURN_IF_ERROR(nodes);
  const Node& node = nodes->front();
  CO_RETURN_IF_ERROR(check_fence(node));
  if (!context.settings.ignores_pause) {
    CO_RETURN_IF_ERROR(co_await check_pauses(context, node));
  }
  if (!context.effects.permit("fence a node")) {
    context.terminal.print({prose(fmt::format("node/{} would be fenced", node.name))});
    co_return ExitCode::Success;
  }
  std::string by = co_await stated_reason(context);
  if (by.empty()) {
    by = "by " + describe_person(context.user, (co_await user_name(context.client)).value_or("an unknown user"));
  }
  const Notice notice = fence_notice(format_time(context.client.now()), "Its machine is off, as stated " + by);

  Result<> checked;
  const auto reply = co_await change_node(context.client, node.name, [&](const Node& stored) {
    // The person's word is about the boot that they have looked at.
    checked = stored.uid == node.uid && stored.boot_id == node.boot_id
                  ? check_fence(stored)
                  : fail("node {} has been started again", node.name);
    Node wanted = stored;
    mark_as_fenced(wanted, notice, context.client.now());
    return checked ? store::patch_marks(stored, wanted) : std::nullopt;
  });
  CO_RETURN_IF_ERROR(reply);
  CO_RETURN_IF_ERROR(checked);
  if (const Node after = store::decode_node(JsonView(*reply));
      !after.is_fenced() || !after.has_taint(out_of_service_taint_key)) {
    co_return fail("node {} does not show the taint {}", node.name, out_of_service_taint_key);
  }
  engine::Reporter reporter(context.client, context.log, {.component = "lifeboat"}, true);
  reporter.record({.api_version = "v1", .kind = "Node", .name = node.name, .uid = node.uid},
                  {.reason = "NodeFenced", .message = notice.description, .warning = true});
  co_await reporter.flush();
  context.terminal.print({prose(fmt::format(
      "node/{} fenced: its pods can start elsewhere, and it takes none until it is Ready on a new boot", node.name))});
  co_return ExitCode::Success;
}

}  // namespace lifeboat::cli
