#include "kube/election.hpp"

#include <algorithm>
#include <utility>

#include "kube/requests.hpp"

namespace lifeboat::kube {
namespace {

constexpr Duration renew_interval = 2s;
// A standby polls, which takes fewer permissions than a watch and cannot silently stall.
constexpr Duration standby_interval = 500ms;
constexpr Duration handover_interval = 100ms;
constexpr Duration usual_timeout = 5s;
constexpr Duration longest_goodbye = 2s;

// A Lease takes exactly six fractional digits.
std::string format_micro_time(Time time) {
  std::string text = format_whole_seconds(time);
  text.pop_back();
  return fmt::format("{}.{:03}000Z", text, (time - std::chrono::floor<Seconds>(time)).count());
}

LeaseRecord decode_lease(JsonView lease, std::string_view successor_key) {
  const JsonView successor = lease["metadata"]["annotations"][successor_key];
  const Seconds duration{lease["spec"]["leaseDurationSeconds"].integer().value_or(shortest_lease.count())};
  return {.holder = lease["spec"]["holderIdentity"].text(),
          .renewed = lease["spec"]["renewTime"].text(),
          .duration = std::clamp(duration, 1s, longest_duration),
          .successor_wanted = successor.exists(),
          .successor = successor.text()};
}

// Over the Lease as it was read, which keeps its resourceVersion and whatever others have put there.
json::value encode_lease(json::value lease, const Election::Options& options, const LeaseRecord& record) {
  const std::string& successor_key = options.successor_annotation;
  const LeaseRecord before = decode_lease(JsonView(lease), successor_key);
  const auto transitions = JsonView(lease)["spec"]["leaseTransitions"].integer();
  json::object& metadata = object_at(object_at(lease)["metadata"]);
  metadata["name"] = options.lease_name;
  metadata.erase("managedFields");
  object_at(metadata["labels"])[options.label.first] = options.label.second;
  if (json::object& annotations = object_at(metadata["annotations"]); record.successor_wanted) {
    annotations[successor_key] = record.successor;
  } else {
    annotations.erase(successor_key);
  }
  json::object& spec = object_at(object_at(lease)["spec"]);
  spec["holderIdentity"] = record.holder;
  spec["leaseDurationSeconds"] = record.duration.count();
  spec["renewTime"] = record.renewed;
  if (!record.holder.empty() && record.holder != before.holder) {
    spec["acquireTime"] = record.renewed;
    spec["leaseTransitions"] = transitions ? std::min<std::int64_t>(*transitions, 1'000'000'000) + 1 : 0;
  }
  return lease;
}

std::string path_of_lease(const Election::Options& options, bool is_of_collection = false) {
  return path_of("coordination.k8s.io/v1", options.namespace_name, "leases",
                 is_of_collection ? "" : options.lease_name);
}

}  // namespace

Election::Election(Client& client, const Log& log, Options options, Replica replica)
    : client_(client),
      log_(log.with("lease", options.namespace_name + "/" + options.lease_name)),
      options_(std::move(options)),
      replica_(std::move(replica)),
      unchanged_since_(client.loop().now()) {
  tasks_.spawn(campaign());
  tasks_.spawn(expire());
}

Task<> Election::campaign() {
  Loop& loop = client_.loop();
  Backoff pauses(250ms, 2s);
  for (;;) {
    const auto pause = co_await make_move();
    has_tried_ = has_tried_ || pause || pause.error().code != 409;
    if (pause) {
      health_ = {};
      failures_.resolve();
      pauses.reset();
    } else if (const ApiError& error = pause.error(); error.code != 409) {  // Being outrun is ordinary.
      const std::string_view hint = error.code == 403 ? " (a lone replica can run with --leader-elect=false)" : "";
      health_ = fail("the Lease cannot be used: {}", error.text());
      failures_.report(error.text().append(hint));
    }
    co_await woken_.wait_for(pause ? *pause : pauses.next(loop));
  }
}

Task<> Election::expire() {
  for (;;) {
    co_await renewed_.wait_until(leading_ ? std::optional(leads_until_) : std::nullopt);
    if (!may_act()) {
      step_down("the Lease could not be renewed in time");
    }
  }
}

// Returns how long to wait before the next.
Task<ApiResult<Duration>> Election::make_move() {
  const Loop& loop = client_.loop();
  CO_RETURN_IF_ERROR(co_await read());
  const Candidate self{.identity = options_.identity, .is_leaving = replica_.is_leaving()};
  const Instant began = loop.now();
  const LeaseMove move = next_lease_move(record_, std::chrono::floor<Duration>(began - unchanged_since_), self);
  const Seconds duration = lease_duration_for(round_trip_);
  ApiResult<> made;
  if (move == LeaseMove::Release) {
    step_down("this replica's node is being drained, and another replica is taking over");
    made = co_await release();
  } else if (move == LeaseMove::Volunteer) {
    LeaseRecord offer = record_;
    offer.successor = options_.identity;
    made = co_await write(std::move(offer));
  } else if (move == LeaseMove::Hold) {
    if (!leading_ && record_.holder != options_.identity) {
      abandoned_since_ = record_.holder.empty() ? std::nullopt : parse_rfc3339(record_.renewed);
    }
    // A shorter Lease binds once it is stored, even if the reply is lost.
    leads_until_ = std::min(leads_until_, began + renew_deadline_of(duration));
    renewed_.notify();
    made = co_await write({.holder = options_.identity,
                           .renewed = format_micro_time(client_.now()),
                           .duration = duration,
                           .successor_wanted = self.is_leaving});
  }
  CO_RETURN_IF_ERROR(made);
  if (move != LeaseMove::Hold) {
    co_return record_.successor == options_.identity ? handover_interval : standby_interval;
  }
  leads_until_ = began + renew_deadline_of(duration);
  renewed_.notify();
  if (may_act() && !leading_) {
    leading_ = true;
    log_.info("Leading", {{"identity", options_.identity}});
    replica_.start_leading();
    abandoned_since_.reset();
  }
  // A renewal that goes through shows that nobody else has written, so a leader that stays need not read.
  document_is_fresh_ = !self.is_leaving;
  const Duration spent = std::chrono::floor<Duration>(loop.now() - began);
  co_return std::max((self.is_leaving ? standby_interval : renew_interval) - spent, 0ms);
}

// A call that times out may be lost, or the server slow. So short timeouts and longer ones take turns.
Task<ApiResult<json::value>> Election::send(Call call) {
  const Instant sent = client_.loop().now();
  const Duration timeout = std::max(usual_timeout, 2 * round_trip_) * (1U << (timeouts_ % 4));
  call.timeout = timeout;
  auto reply = co_await client_.call_for_lease(std::move(call));
  const Duration spent = std::chrono::floor<Duration>(client_.loop().now() - sent);
  if (reply || reply.error().code == 404 || reply.error().code == 409) {
    round_trip_ = std::max(spent, round_trip_ / 2);
    timeouts_ = 0;
  } else if (spent >= timeout) {
    ++timeouts_;
  }
  co_return reply;
}

Task<ApiResult<>> Election::read() {
  if (std::exchange(document_is_fresh_, false)) {
    co_return {};
  }
  auto lease = co_await send({.path = path_of_lease(options_)});
  CO_RETURN_IF_ERROR(ignore_not_found(lease));
  if (lease) {
    observe(std::move(*lease));
  } else {
    document_ = nullptr;  // The record stands: whoever held a deleted Lease may still be acting.
  }
  co_return {};
}

Task<ApiResult<>> Election::write(LeaseRecord record) {
  const bool exists = !document_.is_null();
  auto lease = co_await send({.method = exists ? "PUT" : "POST",
                              .path = path_of_lease(options_, !exists),
                              .body = to_json(encode_lease(document_, options_, record))});
  CO_RETURN_IF_ERROR(lease);
  observe(std::move(*lease));
  co_return {};
}

Task<ApiResult<>> Election::release() { return write({.renewed = format_micro_time(client_.now()), .duration = 1s}); }

void Election::observe(json::value document) {
  document_ = std::move(document);
  const LeaseRecord before = std::exchange(record_, decode_lease(JsonView(document_), options_.successor_annotation));
  client_.clock().note_past(parse_rfc3339(record_.renewed).value_or(Time{}));
  if (record_.holder != before.holder || record_.renewed != before.renewed) {
    unchanged_since_ = client_.loop().now();
  }
  if (record_.holder != options_.identity) {
    client_.clock().note_renewal(parse_rfc3339(record_.renewed).value_or(Time{}));
    step_down("the Lease is no longer this replica's");
    if (record_.holder != before.holder && !record_.holder.empty()) {
      log_.info("Standing by", {{"leader", record_.holder}});
    }
  }
}

void Election::step_down(std::string_view why) {
  leads_until_ = {};
  if (leading_) {
    leading_ = false;
    replica_.stop_leading();
    log_.info("No longer leading", {{"why", std::string(why)}});
  }
}

Task<> Election::resign() {
  tasks_.cancel();
  step_down("this replica is stopping");
  Loop& loop = client_.loop();
  // A write that was under way, or a volunteer's, can get in between.
  for (const Instant give_up = loop.now() + longest_goodbye; loop.now() < give_up;) {
    document_is_fresh_ = false;
    const auto known = co_await within(loop, std::chrono::ceil<Duration>(give_up - loop.now()), read());
    if (!known || !*known || document_.is_null() || record_.holder != options_.identity) {
      co_return;
    }
    const auto freed = co_await within(loop, std::chrono::ceil<Duration>(give_up - loop.now()), release());
    if (!freed || *freed || freed->error().code != 409) {
      co_return;
    }
  }
}

}  // namespace lifeboat::kube
