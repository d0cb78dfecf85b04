#include "world.hpp"

#include <fmt/core.h>

#include "core/notices/lifetime.hpp"
#include "core/notices/manual.hpp"
#include "forger.hpp"
#include "leftovers.hpp"

namespace lifeboat::simulation {
namespace {

constexpr Duration tick_interval = 2s;
// Maintenance that is 16 minutes off, and then the 10 that show a node to have outlived it.
constexpr Duration time_to_settle = 35min;
// Up to 5 s, which a process lets pass, and the second that a Date header leaves open.
constexpr Duration unnoticed_skew = 6s;

json::value describe_node(const Object& node) {
  std::set<std::string> marks;
  if (node["spec"]["unschedulable"].is_true()) {
    marks.insert("cordon");
  }
  for (const JsonView taint : node["spec"]["taints"].items()) {
    if (const std::string key = taint["key"].text(); !key.starts_with("node.kubernetes.io/")) {
      marks.insert("taint " + key);
    }
  }
  for (const JsonView condition : node["status"]["conditions"].items()) {
    if (const std::string type = condition["type"].text(); !type.ends_with("Ready")) {
      marks.insert(fmt::format("condition {}={}", type, condition["status"].text()));
    }
  }
  for (const StoredNotice& notice : notices_on(node)) {
    marks.insert(fmt::format("notice {} {}", notice.kind, notice.is_active ? notice.action : notice.done_reason));
  }
  return to_array(marks);
}

}  // namespace

World::World(Scenario scenario, std::uint64_t seed, bool traces)
    : scenario_(std::move(scenario)),
      timeline_(seed, traces),
      facts_(timeline_),
      store_(timeline_),
      cloud_(timeline_, scenario_, facts_),
      api_(timeline_, store_, scenario_.has_machines()),
      aws_(timeline_, scenario_, cloud_),
      checker_(timeline_, scenario_, store_, cloud_, facts_) {
  connect_checker();
  cloud_.witness.on_change = [] {};
  for (int node = 0; node < scenario_.nodes; ++node) {
    cloud_.launch(0s);
  }
  cluster_.emplace(timeline_, scenario_, store_, cloud_);
  cloud_.witness.on_change = [this] { cluster_->look_soon(); };
  for (const auto& [name, pod] : store_.all("pods")) {
    fates_[name] = {pod, "running"};
  }
  const Dependencies around{.timeline = timeline_,
                            .scenario = scenario_,
                            .facts = facts_,
                            .api = api_,
                            .aws = aws_,
                            .on_leaders_write = std::bind_front(&Checker::on_leaders_write, &checker_)};
  for (int index = 0; index < scenario_.controllers; ++index) {
    processes_.emplace_back(around, fmt::format("controller{}", index), nullptr);
  }
  for (std::size_t index = 0; !scenario_.agents.empty() && index < Scenario::nodes_with_agents; ++index) {
    processes_.emplace_back(around, fmt::format("agent{}", index), &cloud_.instances[index]);
  }
  other_drains_.emplace(around, store_, checker_, processes_);
  for (const Happening& happening : scenario_.happenings) {
    timeline_.after(happening.at, [this, &happening] { bring_about(happening); });
  }
  timeline_.after(scenario_.relief, [this] { relieve(); });
  if (!scenario_.forging_node.empty()) {
    forge();
  }
  tick();
}

void World::connect_checker() {
  store_.listeners.emplace_back([this](const Change& change) {
    if (timeline_.traces() && change.kind != "leases") {
      timeline_.trace(change.client.empty() ? "cluster" : change.client,
                      fmt::format("{}: {}", change.kind,
                                  change.after ? to_json(change.after.value()) : change.before.name() + " is gone"));
    }
    checker_.on_change(change);
  });
  api_.on_event = [this](JsonView event) { checker_.on_event(event); };
  api_.on_pod_request = [this](const Object& pod, std::string_view verb, Seconds grace) {
    if (const auto fate = fates_.find(pod.name()); fate != fates_.end() && !pod.is_deleted() && verb != "patch") {
      fate->second.second = verb;
    }
    checker_.on_pod_request(pod, verb, grace);
  };
  aws_.on_hook_completed = std::bind_front(&Checker::on_hook_completed, &checker_);
  aws_.on_instance_touched = std::bind_front(&Checker::on_instance_touched, &checker_);
  cloud_.witness.on_deadline = std::bind_front(&Checker::on_deadline, &checker_);
  cloud_.witness.on_hook_lapsing = std::bind_front(&Checker::on_hook_lapsing, &checker_);
  cloud_.witness.on_reboot = std::bind_front(&World::follow_reboot, this);
  cloud_.queue.on_deleted = std::bind_front(&Checker::on_message_deleted, &checker_);
}

void World::tick() {
  checker_.on_tick();
  timeline_.after(tick_interval, [this] { tick(); });
}

void World::forge() {
  if (const Object node = store_.find("nodes", scenario_.forging_node)) {
    store_.patch("nodes", node.name(), forge_patch(store_, node, timeline_.now(), timeline_.dice));
  }
  if (timeline_.now() < Timeline::start + scenario_.relief) {
    timeline_.after(timeline_.dice.between(0s, 8s), [this] { forge(); });
  }
}

void World::run_until(Time end) {
  while (timeline_.now() < end && !breach()) {
    Time limit = end;
    for (Process& process : processes_) {
      limit = std::min(limit, process.run());
    }
    timeline_.step(limit);
  }
}

// Twice in a row, so that a lull does not pass for the end.
void World::run_until_settled() {
  const Time relief = Timeline::start + scenario_.relief;
  run_until(relief);
  // A forged notice stands until someone removes it, so nothing is bound to settle.
  if (!scenario_.forging_node.empty()) {
    return;
  }
  std::optional<Leftover> leftover;
  for (int clean_looks = 0; clean_looks < 2 && !breach() && timeline_.now() < relief + time_to_settle;) {
    run_until(timeline_.now() + Facts::time_to_catch_up);
    leftover = find_leftover(store_, cloud_, set_aside_);
    clean_looks = leftover ? 0 : clean_looks + 1;
  }
  if (leftover) {
    checker_.require(false, leftover->promise, leftover->what);
  }
}

void World::bring_about(const Happening& happening) {
  const std::string& what = happening.what;
  timeline_.trace("scenario",
                  fmt::format("{} {} {} {}", what, happening.subject, happening.time.count(), happening.variant));
  if (bring_about_fault(happening)) {
    return;
  }
  if (what == "pause") {
    pause(happening);
    return;
  }
  if (what == "patch-night") {
    maintain(happening);
    return;
  }
  Instance& instance = cloud_.instances.at(static_cast<std::size_t>(happening.subject));
  if (instance.is_ending()) {
    return;
  }
  if (what == "spot") {
    if (Cause* cause = cloud_.reclaim(instance, happening.time);
        cause != nullptr && happening.variant == "registers-again") {
      timeline_.after(timeline_.dice.between(1s, 60s), [this, &instance, cause] { register_again(instance, *cause); });
    }
  } else if (what == "join") {
    const Happening next{.what = happening.variant,
                         .subject = cloud_.launch(timeline_.dice.between(1s, 12s)).number,
                         .time = happening.time};
    timeline_.after(timeline_.dice.between(0s, 20s), [this, next] { bring_about(next); });
  } else if (what == "rebalance") {
    cloud_.advise_rebalance(instance);
  } else if (what == "maintenance") {
    cloud_.schedule_maintenance(instance, happening.time, happening.variant);
  } else if (what == "scale-in") {
    cloud_.scale_in(instance);
  } else if (what == "foreign") {
    cloud_.send_foreign_messages();
  } else if (what == "power-loss") {
    cloud_.cut_power(instance, happening.variant == "stopped");
    timeline_.after(happening.time, [this, &instance] { cloud_.start(instance); });
  } else if (what == "sickness") {
    instance.sickness = happening.variant;
    cluster_->look_soon();
    timeline_.after(happening.time, [this, &instance] {
      instance.sickness = instance.sickness == "passes" ? "" : instance.sickness;
      cluster_->look_soon();
    });
  } else if (store_.find("nodes", instance.node)) {
    act_as_person(happening, instance.node);
  }
}

bool World::bring_about_fault(const Happening& happening) {
  const std::string& what = happening.what;
  Process& process = processes_[static_cast<std::size_t>(happening.subject) % processes_.size()];
  if (what == "crash") {
    process.crash(happening.time);
  } else if (what == "stop") {
    process.stop(happening.time);
  } else if (what == "freeze") {
    process.freeze(happening.time);
  } else if (what == "partition") {
    process.wire().cut_off(happening.time);
  } else if (what == "outage") {
    std::ranges::for_each(processes_, [&](Process& each) { each.wire().cut_off(happening.time); });
  } else if (what == "stall") {
    process.wire().stall(happening.variant, happening.time);
  } else if (what == "slow") {
    std::ranges::for_each(processes_, [&](Process& each) { each.wire().slow_down(happening.time); });
  } else if (what == "throttled-events") {
    facts_.events_throttled_until = api_.throttles_events_until = timeline_.now() + happening.time;
  } else if (what == "hanging-webhook") {
    api_.webhook_hangs_until[happening.variant] = timeline_.now() + happening.time;
    facts_.evictions_hang_until[happening.variant] = timeline_.now() + happening.time + 30s;
  } else if (what == "wrong-date") {
    api_.date_error = happening.variant.starts_with('-') ? -parse_duration(happening.variant.substr(1)).value()
                                                         : parse_duration(happening.variant).value();
    timeline_.after(happening.time, [this] { api_.date_error = 0s; });
  } else if (what == "expire") {
    api_.expire_watches();
  } else if (what == "skew") {
    process.set_clock_off_by(happening.time);
    facts_.clock_error = unnoticed_skew;
  } else {
    return false;
  }
  return true;
}

// Only where nothing else is stored on the Node, since that would rightly go with it.
void World::register_again(const Instance& instance, Cause& cause) {
  const Object node = store_.find("nodes", instance.node);
  if (!node || instance.silent_since || scenario_.has_machines() || node["metadata"]["finalizers"].exists() ||
      set_aside_.contains(instance.node) || std::ranges::count(facts_.causes, instance.node, &Cause::node) > 1 ||
      !facts_.has_been_quiet_for(Facts::time_to_catch_up)) {
    return;
  }
  cluster_->register_again(instance);
  // A notice from the queue is in the leader's memory alone until it is stored again.
  timeline_.after(5s,
                  [this, &cause] { cause.may_be_lost = scenario_.agents.empty() && !facts_.has_been_quiet_for(5s); });
}

void World::follow_reboot(Instance& instance) {
  const std::string mishap =
      instance.number == scenario_.unlucky_node && !std::exchange(has_had_mishap_, true) ? scenario_.mishap : "";
  const bool loses_node =
      mishap.starts_with("registers") && !scenario_.has_machines() && !scenario_.has_flag("--drain-on-node-deletion");
  // A new Node object shows the old condition for a while.
  timeline_.after(loses_node ? 150s : 0s, [this, &instance] {
    instance.needs_patch = false;
    cluster_->look_soon();
  });
  if (mishap == "never-returns") {
    cloud_.terminate(instance);
  } else if (loses_node) {
    timeline_.after(mishap == "registers-later" ? 100s : 5s, [this, &instance] { cluster_->register_again(instance); });
  }
}

void World::act_as_person(const Happening& happening, const std::string& node) {
  const Object stored = store_.find("nodes", node);
  if (happening.what == "delete-machine" || happening.what == "delete-node") {
    store_.begin_deleting(happening.what == "delete-node" ? "nodes" : "machines", node);
  } else if (happening.what == "drain") {
    request_drain(happening, node);
  } else if (happening.what == "other-drain" && happening.variant != "kubectl") {
    other_drains_->begin(node, happening.variant, happening.time);
  } else if ((happening.what == "cordon" || happening.what == "other-drain") &&
             !stored["spec"]["unschedulable"].is_true()) {
    json::array taints =
        stored["spec"]["taints"].is_array() ? stored["spec"]["taints"].copy().as_array() : json::array();
    taints.emplace_back(json::object{{"key", persons_taint}, {"effect", "NoSchedule"}});
    store_.patch("nodes", node, nested({"spec"}, json::object{{"unschedulable", true}, {"taints", taints}}));
    set_aside_.insert(node);
    if (happening.what == "other-drain") {
      other_drains_->begin(node, happening.variant, happening.time);
    }
  }
}

void World::request_drain(const Happening& happening, const std::string& node) {
  const Time now = timeline_.now();
  const std::string id = std::to_string(facts_.causes.size());
  const std::string key = "notice.lifeboat.sh/manual-" + id;
  Cause& cause = facts_.causes.emplace_back(Cause{.node = node, .kind = "Manual", .since = now});
  json::object notice{{"v", 1}, {"kind", "Manual"}, {"source", "cli"}, {"id", id}, {"seen", format_time(now)}};
  if (happening.variant == "deadline") {
    cause.deadline = now + happening.time;
    notice["deadline"] = format_time(*cause.deadline);
  }
  store_.patch("nodes", node, nested({"metadata", "annotations", key}, json::value(to_json(notice))));
  const auto withdraw = [this, &cause, &happening, key] {
    cause.ended = timeline_.now();
    if (const Object stored = store_.find("nodes", cause.node); stored.annotation(key).exists()) {
      json::value ended = parse_json(stored.annotation(key).text()).value();
      ended.as_object()["done"] = format_time(timeline_.now());
      ended.as_object()["doneReason"] = "Withdrawn";
      const json::value text = happening.variant == "deleted" ? json::value() : json::value(to_json(ended));
      store_.patch("nodes", cause.node, nested({"metadata", "annotations", key}, text));
    }
  };
  timeline_.after(happening.time,
                  [this, &cause, withdraw] { cause.deadline ? judge_deadline(cause, withdraw) : withdraw(); });
}

// A person's deadline moves on by the time in which the Pauses could not be read, so it is judged that much later.
void World::judge_deadline(const Cause& cause, const std::function<void()>& withdraw) {
  const Duration allowed = *cause.deadline - cause.since + Facts::time_to_catch_up;
  const Duration lately = std::min(allowed, timeline_.now() - cause.since);
  // Slow replies need not have held the drain, so they count only if the deadline has been moved.
  const bool is_moved = !facts_.has_been_unhindered_for("slow guards", lately) &&
                        std::ranges::any_of(notices_on(store_.find("nodes", cause.node)), [&](const auto& each) {
                          return each.kind == "Manual" && each.is_active && each.deadline > timeline_.now();
                        });
  if (is_moved || !facts_.has_been_unhindered_for("guards", lately)) {
    timeline_.after(1s, [this, &cause, withdraw] { judge_deadline(cause, withdraw); });
    return;
  }
  checker_.on_deadline(cause);
  timeline_.after(30s, withdraw);
}

void World::pause(const Happening& happening) {
  facts_.paused_from = timeline_.now();
  facts_.paused_until = timeline_.now() + happening.time;
  json::value object = nested({"metadata", "name"}, "incident");
  if (happening.variant == "runs-out") {
    object.as_object()["spec"] = nested({"until"}, json::value(format_time(facts_.paused_until)));
  } else {
    timeline_.after(happening.time, [this] { store_.remove("pauses", "incident"); });
  }
  store_.create("pauses", object);
}

void World::maintain(const Happening& happening) {
  json::value object = nested({"metadata", "name"}, "patch");
  object.as_object()["spec"] = scenario_.maintenance;
  store_.create("maintenances", object);
  std::vector<Cause*> causes;
  causes.reserve(cloud_.instances.size());
  cluster_->look_soon();
  for (Instance& instance : cloud_.instances) {
    instance.needs_patch = true;
    causes.push_back(
        &facts_.causes.emplace_back(Cause{.node = instance.node, .kind = "Maintenance", .since = timeline_.now()}));
  }
  timeline_.after(happening.time, [this, causes] {
    store_.remove("maintenances", "patch");
    std::ranges::for_each(causes, [this](Cause* each) { each->ended = timeline_.now(); });
    clear_failures();
  });
}

// As a person does in the morning, for the nodes that have failed and stay cordoned.
void World::clear_failures() {
  for (const auto& entry : Objects(store_.all("nodes"))) {
    const Object& node = entry.second;
    const auto keys = node["metadata"]["annotations"].keys();
    const bool has_failed = std::ranges::any_of(
        keys, [&](std::string_view key) { return node.annotation(key).text().contains(R"("staysCordoned":true)"); });
    for (const std::string_view key : has_failed ? keys : std::vector<std::string_view>{}) {
      if (key.starts_with("maintenance.lifeboat.sh/") || key.starts_with("notice.lifeboat.sh/maintenance-")) {
        store_.patch("nodes", entry.first, nested({"metadata", "annotations", key}, json::value()));
      }
    }
  }
  timeline_.after(1min, [this] { clear_failures(); });
}

void World::relieve() {
  timeline_.trace("scenario", "relief");
  cluster_->stop_blocking();
  for (Instance& instance : cloud_.instances) {
    instance.sickness.clear();
  }
}

json::value World::outcome() const {
  json::object outcome;
  for (const auto& [name, node] : store_.all("nodes")) {
    if (cloud_.instance_of(name).number < scenario_.nodes) {
      outcome[name] = describe_node(node);
    }
  }
  std::multiset<std::string> fates;
  for (const auto& [name, fate] : fates_) {
    fates.insert(fmt::format("{} on {}: {}", fate.first.label("app").text(), fate.first.node_name(), fate.second));
  }
  outcome["pods"] = to_array(fates);
  return outcome;
}

}  // namespace lifeboat::simulation
