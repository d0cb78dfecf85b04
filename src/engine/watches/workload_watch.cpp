#include "engine/watches/workload_watch.hpp"

#include <fmt/core.h>

#include "kube/requests.hpp"
#include "runtime/backoff.hpp"
#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

// Each drain goes through all the replicas when it is woken. This keeps that to a small share of the time.
constexpr std::chrono::microseconds rest_per_replica{10};
// Of all the owners that cannot be watched, taken together.
constexpr Duration time_between_polls = 100ms;
constexpr std::size_t max_evictions_remembered = 10'000;

}  // namespace

WorkloadWatch::Interest::Interest(std::shared_ptr<WorkloadWatch> watch, std::function<void()> wake)
    : watch_(std::move(watch)),
      wake_(std::move(wake)),
      place_(watch_->interests_.insert(watch_->interests_.end(), this)) {}

WorkloadWatch::Interest::~Interest() {
  watch_->interests_.erase(place_);
  watch_->on_change();
}

void WorkloadWatch::Interest::begin_eviction(const std::string& pod_uid) {
  if (const WorkloadView before = view(); before.owner != nullptr && before.owner->job) {
    set_if_empty(watch_->job_retries_at_first_, before.owner->job->retries_left);
  }
  evictions_.insert(pod_uid);
}

void WorkloadWatch::Interest::end_eviction(const std::string& pod_uid, bool was_accepted) {
  if (was_accepted && watch_->evicted_.size() < max_evictions_remembered) {
    watch_->evicted_.insert(pod_uid);
  }
  evictions_.erase(pod_uid);
  watch_->on_change();
}

WorkloadWatch::WorkloadWatch(WorkloadSources& sources, WorkloadId id) : sources_(sources), id_(std::move(id)) {
  if (const store::WorkloadKind* kind = store::find_workload_kind(id_)) {
    owners_ = sources.owners(*kind, id_);
    subscriptions_.push_back(
        owners_->subscribe(id_.namespace_name + "/" + id_.name, [this](const Workload*) { on_change(); }));
  } else if (id_.is_gang()) {
    polled_.emplace();
  } else {
    tasks_.spawn(poll_owner());
  }
}

void WorkloadWatch::need(WorkloadDetail detail, const std::set<std::string>& claims) {
  if (detail > needed_) {
    needed_ = detail;
    on_change();
  }
  if (detail < WorkloadDetail::Dependencies) {
    return;
  }
  if (!services_) {
    services_ = sources_.services(id_.namespace_name);
    subscriptions_.push_back(services_->subscribe([this](const auto* changed) {
      if (changed == nullptr) {
        on_change();
      }
    }));
  }
  for (const std::string& name : claims) {
    if (claims_.try_emplace(name).second) {
      tasks_.spawn(read_claim(name));
    }
  }
}

void WorkloadWatch::add_owner(WorkloadView& view) const {
  if (polled_) {
    view.known = WorkloadDetail::Owner;
    view.owner = polled_->owner ? &*polled_->owner : nullptr;
    view.is_gone = polled_->is_gone;
    view.refusal = polled_->refusal;
  } else if (!owners_ || owners_->cache().state() == kube::CacheState::Loading) {
    view.read_error = owners_ ? owners_->cache().read_error() : read_error_;
  } else if (owners_->cache().is_ready()) {
    view.known = WorkloadDetail::Owner;
    view.owner = owners_->cache().find(id_.namespace_name + "/" + id_.name);
    view.is_gone = view.owner == nullptr;
  } else {
    view.known = WorkloadDetail::Owner;
    view.refusal = fmt::format("Lifeboat may not read {}", id_.text());
  }
}

void WorkloadWatch::add_dependencies(WorkloadView& view) const {
  if (!services_ || services_->state() == kube::CacheState::Loading ||
      !std::ranges::all_of(claims_, [](const auto& entry) { return entry.second.has_value(); })) {
    view.read_error = services_ && read_error_.empty() ? services_->read_error() : read_error_;
    return;
  }
  view.known = WorkloadDetail::Dependencies;
  view.dependency_refusal =
      services_->is_ready() ? claim_refusal_ : "Lifeboat may not list the Services that select it";
  for (const auto& [key, each] : services_->items()) {
    if (!each.service.selector.empty()) {
      view.services.push_back(each.service);
    }
  }
  for (const auto& [name, is_exclusive] : claims_) {
    if (*is_exclusive) {
      view.exclusive_claims.insert(name);
    }
  }
}

WorkloadView WorkloadWatch::view(const Interest& asking) const {
  WorkloadView view{.evicting = evicted_};
  for (const Interest* each : interests_) {
    view.evicting.insert(each->evictions_.begin(), each->evictions_.end());
    view.ready_before = std::max(view.ready_before, each != &asking ? each->ready_before : 0);
  }
  add_owner(view);
  if (view.owner != nullptr && view.owner->job) {
    const std::int64_t stated = view.owner->job->retries_left;
    view.job_retries_left = std::min(stated, job_retries_at_first_.value_or(stated) - std::ssize(view.evicting));
  }
  if (!replicas_) {
    return view;
  }
  if (const kube::Cache<Pod>& pods = replicas_->cache(); !pods.is_ready()) {
    const bool is_forbidden = pods.state() == kube::CacheState::Forbidden;
    view.read_error = is_forbidden ? "Lifeboat may not list its pods" : pods.read_error();
    set_if_empty(view.refusal, is_forbidden ? view.read_error : "");
    return view;
  }
  view.known = WorkloadDetail::Replicas;
  view.last_downtime = last_downtime_;
  view.were_pending = were_pending_.value_or(std::set<std::string>{});
  view.replicas = replicas_->on(id_.text());
  std::erase_if(view.evicting, [&](const std::string& uid) {
    const Pod* const* pod = find_pointer(view.replicas, [&](const Pod* each) { return each->uid == uid; });
    return pod == nullptr || !(*pod)->is_living();
  });
  add_dependencies(view);
  return view;
}

// Its selector comes from the owner.
void WorkloadWatch::start_replicas() {
  WorkloadView view;
  add_owner(view);
  if (receiver_ || needed_ < WorkloadDetail::Replicas || view.known == WorkloadDetail::None) {
    return;
  }
  receiver_ = std::make_shared<WorkloadSources::Receiver>([this](WorkloadSources::Replicas replicas) {
    replicas_ = std::move(replicas);
    subscriptions_.push_back(replicas_->cache().watch_at_once());
    subscriptions_.push_back(replicas_->subscribe(id_.text(), [this](const Pod* changed) {
      note_first_list();
      note_downtime(changed);
      on_change();
    }));
    note_first_list();
    note_downtime(nullptr);
    on_change();
  });
  std::vector<Requirement> selector = view.owner != nullptr ? view.owner->selector : std::vector<Requirement>{};
  if (id_.is_gang() && std::ranges::count(store::gang_labels, id_.api_version) > 0 && is_label_value(id_.name)) {
    selector.push_back({.key = id_.api_version, .values = {id_.name}});
  }
  sources_.request_replicas(id_, selector, receiver_);
}

void WorkloadWatch::note_first_list() {
  if (were_pending_ || !replicas_->cache().is_ready()) {
    return;
  }
  were_pending_.emplace();
  for (const Pod* each : replicas_->on(id_.text())) {
    if (each->pending) {
      were_pending_->insert(each->uid);
    }
  }
}

void WorkloadWatch::note_downtime(const Pod* changed) {
  const bool was_serving = std::exchange(is_serving_, replicas_->has_any(id_.text(), &Pod::is_serving));
  if (was_serving && !is_serving_ && changed != nullptr && replicas_->cache().is_ready()) {
    last_downtime_ = {.node_name = changed->node_name, .began = sources_.client().now()};
  } else if (is_serving_ && last_downtime_) {
    set_if_empty(last_downtime_->ended, sources_.client().now());
  }
}

// A listener may subscribe to nothing, so the work is done from the loop.
void WorkloadWatch::on_change() {
  if (!std::exchange(is_wake_due_, true)) {
    tasks_.spawn(wake_all());
  }
}

Task<> WorkloadWatch::wake_all() {
  Loop& loop = sources_.client().loop();
  if (loop.now() < next_wake_) {
    co_await loop.sleep_until(next_wake_);
  }
  is_wake_due_ = false;
  start_replicas();
  if (replicas_ && replicas_->cache().is_ready()) {
    const std::vector<const Pod*> pods = replicas_->on(id_.text());
    std::set<std::string> unshown;
    for (const Pod* each : evicted_.empty() ? std::vector<const Pod*>{} : pods) {
      if (each->is_living() && evicted_.contains(each->uid)) {
        unshown.insert(each->uid);
      }
    }
    evicted_ = std::move(unshown);
    next_wake_ =
        loop.now() + std::min<Instant::duration>(std::ssize(pods) * std::ssize(interests_) * rest_per_replica, 1s);
  }
  std::ranges::for_each(interests_, [](const Interest* each) { each->wake_(); });
}

Task<> WorkloadWatch::poll_owner() {
  Loop& loop = sources_.client().loop();
  ++sources_.polled_owners;
  const OnExit stop([this] { --sources_.polled_owners; });
  for (Backoff pauses(1s, 10s);;) {
    auto found = co_await sources_.owner_reader().read(id_);
    read_error_ = found ? "" : fmt::format("{} cannot be read: {}", id_.text(), excerpt(found.error().text()));
    if (found) {
      polled_ = std::move(*found);
    }
    on_change();
    co_await loop.sleep(std::max(pauses.next(loop), polled_ ? sources_.polled_owners * time_between_polls : 0s));
  }
}

Task<> WorkloadWatch::read_claim(std::string name) {
  kube::Client& client = sources_.client();
  for (Backoff pauses(200ms, 4s);; co_await client.loop().sleep(pauses.next(client.loop()))) {
    const auto claim =
        co_await client.call({.path = kube::path_of("v1", id_.namespace_name, "persistentvolumeclaims", name)});
    read_error_ = claim || claim.error().code == 404 ? "" : excerpt(claim.error().text());
    if (read_error_.empty() || claim.error().is_refusal()) {
      set_if_empty(claim_refusal_, std::exchange(read_error_, ""));
      claims_[name] = claim && store::is_exclusive_claim(JsonView(*claim));
      break;
    }
  }
  on_change();
}

}  // namespace lifeboat::engine
