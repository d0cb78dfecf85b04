#include "controllers/history/history_writer.hpp"

#include "kube/paging.hpp"
#include "runtime/backoff.hpp"
#include "runtime/supervise.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::controllers {
namespace {

std::size_t digest_of(const Evacuation& evacuation) {
  return std::hash<std::string>()(to_json(store::spec_of(evacuation)));
}

}  // namespace

HistoryWriter::HistoryWriter(engine::Fleet& fleet, HistoryWatch& watch, const Log& log, Duration retention)
    : fleet_(fleet),
      client_(fleet.services().client),
      watch_(watch),
      retention_(retention),
      failures_(client_.loop(), log, "keep the history"),
      discovery_(client_, log.at_debug_level(), store::own_resource("evacuations"), {.while_absent = 1min},
                 [this](const std::optional<kube::Served>& served) { follow_discovery(served.has_value()); }) {}

void HistoryWriter::follow_discovery(bool is_served) {
  tasks_.cancel();
  watch_.set_reader(std::nullopt);
  if (is_served) {
    watch_.set_reader(HistoryWatch::Reader{.wake = [this] { has_news_.notify(); },
                                           .complete = std::bind_front(&engine::Fleet::describe, &fleet_)});
    tasks_.spawn(retry_on_exception(client_.loop(), "the history", [this] { return run(); }));
  }
}

Task<> HistoryWriter::run() {
  Loop& loop = client_.loop();
  bool has_read = false;
  for (Backoff pauses(500ms, 1min);;) {
    while (has_read && !has_surplus() && !watch_.has_news() && left_open_.empty()) {
      const Duration until_expiry = by_age_.empty() ? 1h : by_age_.begin()->first + retention_ - client_.now();
      co_await has_news_.wait_for(std::min<Duration>(until_expiry, 1h));
    }
    // What is taken only after this often needs no second write.
    co_await client_.queue().wait_until_idle();
    if (const auto done = co_await (has_read ? write_one() : read_stored())) {
      has_read = true;
      pauses.reset();
      failures_.resolve();
    } else {
      if (done.error().code != 404) {  // That means that the CRD has been removed.
        failures_.report(done.error().text());
      }
      co_await loop.sleep(pauses.next(loop));
    }
  }
}

bool HistoryWriter::has_surplus() const {
  return stored_.size() > max_evacuations || (!by_age_.empty() && has_expired(by_age_.begin()->first));
}

Task<kube::ApiResult<>> HistoryWriter::read_stored() {
  const auto listed =
      co_await kube::list_objects(client_, {.path = std::string(store::evacuations_path)},
                                  [this](JsonView each) { note_stored(store::decode_evacuation(each)); });
  for (const auto& [name, entry] : stored_) {
    if (listed && !entry.node.empty()) {
      left_open_.push_back(name);
    }
  }
  co_return listed ? kube::ApiResult<>() : std::unexpected(listed.error());
}

Task<kube::ApiResult<>> HistoryWriter::write_one() {
  kube::ApiResult<> done;
  if (auto evacuation = watch_.take()) {
    done = co_await write(*evacuation);
    if (!done && done.error().code != 400 && done.error().code != 413 && done.error().code != 422) {
      watch_.put_back(std::move(*evacuation));
    }
  } else if (!left_open_.empty()) {
    if (done = co_await end_orphan(left_open_.back()); done) {
      left_open_.pop_back();
    }
  } else if (has_surplus()) {
    done = co_await remove_oldest();
  }
  co_return done;
}

Task<kube::ApiResult<>> HistoryWriter::write(Evacuation evacuation) {
  const auto known = stored_.find(evacuation.name);
  const bool is_stored = known != stored_.end();
  const bool is_too_old = has_expired(evacuation.latest()) ||
                          (stored_.size() >= max_evacuations && evacuation.latest() < by_age_.begin()->first);
  if (is_stored ? known->second.node.empty() || known->second.digest == digest_of(evacuation) : is_too_old) {
    co_return {};
  }
  if (!is_stored && stored_.size() >= max_evacuations) {
    CO_RETURN_IF_ERROR(co_await remove_oldest());
  }
  const auto write_as = [&](bool is_there) {
    return client_.call(is_there ? store::update_evacuation(evacuation) : store::create_evacuation(evacuation));
  };
  auto reply = co_await write_as(is_stored);
  if (!reply && reply.error().code == (is_stored ? 404 : 409)) {
    reply = co_await write_as(!is_stored);
  }
  CO_RETURN_IF_ERROR(reply);
  note_stored(evacuation);
  co_return {};
}

Task<kube::ApiResult<>> HistoryWriter::end_orphan(std::string name) {
  const auto is_orphan = [&] {
    const auto entry = stored_.find(name);
    return entry != stored_.end() && !entry->second.node.empty() && !watch_.knows(entry->second.node, name);
  };
  if (is_orphan()) {
    co_await fleet_.catch_up().reach();
  }
  if (!is_orphan()) {
    co_return {};
  }
  const Entry& entry = stored_.at(name);
  const Node* node = fleet_.nodes().find(entry.node);
  const std::string_view fate =
      node != nullptr && node->uid == entry.node_uid ? node_fate::restored : node_fate::deleted;
  const auto reply = co_await client_.call(store::end_evacuation(name, fate, client_.now()));
  if (reply) {
    note_stored(store::decode_evacuation(JsonView(*reply)));
  }
  co_return kube::ignore_not_found(reply);
}

Task<kube::ApiResult<>> HistoryWriter::remove_oldest() {
  const std::string name = by_age_.begin()->second;
  const auto removed = kube::ignore_not_found(co_await client_.call(store::delete_evacuation(name)));
  if (removed) {
    forget(name);
  }
  co_return removed;
}

void HistoryWriter::note_stored(const Evacuation& evacuation) {
  forget(evacuation.name);
  // A node writes its own record, and could date it so as to stay for good.
  const Time latest = std::min(evacuation.latest(), client_.now());
  stored_[evacuation.name] = evacuation.fate.empty()
                                 ? Entry{latest, digest_of(evacuation), evacuation.node, evacuation.node_uid}
                                 : Entry{.latest = latest};
  by_age_.emplace(latest, evacuation.name);
}

void HistoryWriter::forget(const std::string& name) {
  if (const auto entry = stored_.extract(name)) {
    by_age_.erase({entry.mapped().latest, name});
  }
}

}  // namespace lifeboat::controllers
