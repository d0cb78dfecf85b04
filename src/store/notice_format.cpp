#include "store/formats.hpp"

namespace lifeboat::store {

namespace {

// Releases 0.1 and 0.2 also kept other values in `code`, `start` and `windowEnd`.
void migrate_shared_fields(Notice& notice) {
  const auto move_into = [](std::optional<Time>& own, std::optional<Time>& shared) {
    if (shared) {
      own = std::exchange(shared, std::nullopt);
    }
  };
  if (concerns_own_step(notice.kind) && !notice.code.empty()) {
    notice.provider = std::exchange(notice.code, "");
  }
  if (concerns_own_step(notice.kind) || notice.start == notice.drain_began) {
    move_into(notice.drain_began, notice.start);
  }
  if (notice.kind == NoticeKind::MachineDeletion) {
    move_into(notice.machine_gone, notice.window_end);
  } else if (!notice.hook.name.empty() && !notice.hook.ends) {
    move_into(notice.hook.ends, notice.window_end);
  }
}

// `force` covers both kinds of loss, unless the other field says otherwise.
void consent_fields(FieldCodec& field, Consent& consent) {
  auto local_data = consent.local_data != consent.unmanaged_pods ? std::optional(consent.local_data) : std::nullopt;
  field("force", consent.unmanaged_pods);
  field("deleteEmptyDirData", local_data);
  consent.local_data = local_data.value_or(consent.unmanaged_pods);
}

void hook_fields(FieldCodec& field, Hook& hook) {
  field("hookGroup", hook.group);
  field("hookName", hook.name);
  field("hookToken", hook.token);
  field("hookTimeout", hook.timeout);
  field("hookLimit", hook.limit);
  field("hookHeartbeat", hook.heartbeat);
  field("hookEnds", hook.ends);
  field("hookOutcome", hook.outcome);
}

}  // namespace

void fields(FieldCodec& field, Notice& notice) {
  field("kind", notice.kind, {.required = true});
  field("source", notice.source);
  field("id", notice.id);
  field("code", notice.code);
  field("provider", notice.provider);
  field("instance", notice.instance, {.lenient = true});
  field("group", notice.group, {.lenient = true});
  field("description", notice.description);
  field("seen", notice.seen, {.required = true});
  field("issued", notice.issued);
  field("start", notice.start);
  field("deadline", notice.deadline);
  field("soonest", notice.soonest);
  field("shutdownTime", notice.shutdown_time);
  field("drainTimeout", notice.timeout);
  field("drainBegan", notice.drain_began);
  field("windowEnd", notice.window_end);
  field("machineGone", notice.machine_gone);
  field("expiry", notice.expiry);
  field("podGrace", notice.pod_grace);
  field("skipWaitForDelete", notice.skip_wait);
  field("replaceFirst", notice.replace_first);
  field("makeRoom", notice.make_room);
  field("disableEviction", notice.skips_eviction);
  field("settleTimeout", notice.settle_timeout);
  consent_fields(field, notice.consent);
  field("rebootOnly", notice.only_reboots);
  field("ignorePause", notice.ignores_pause);
  field("paced", notice.is_paced);
  field("batch", notice.batch);
  field("maxConcurrent", notice.max_concurrent);
  field("groupLabels", notice.group_labels, {.limit = 32});
  field("cordonOnly", notice.cordon_only);
  field("harmless", notice.harmless);
  field("listed", notice.listed);
  field("lastsWhileListed", notice.lasts_while_listed);
  field("bootID", notice.boot_id);
  hook_fields(field, notice.hook);
  field("action", notice.action);
  field.inlined("hold", notice.hold, [&](Hold& hold) {
    field("hold", hold.reason, {.lenient = true});
    field("holdMessage", hold.message, {.lenient = true});
    field("holdFor", hold.settling_drain, {.lenient = true});
  });
  field("pausedAt", notice.paused_at);
  field("webhookSent", notice.webhook_sent);
  field("webhookBy", notice.webhook_by, {.lenient = true});
  field("done", notice.done);
  field("doneReason", notice.done_reason);
  field("account", notice.history, {.lenient = true});
  if (field.is_reading()) {
    migrate_shared_fields(notice);
  }
}

}  // namespace lifeboat::store
