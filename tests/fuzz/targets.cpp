#include "targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "../unit/fake_network.hpp"
#include "../unit/virtual_loop.hpp"
#include "../unit/world.hpp"
#include "clouds/aws/ec2.hpp"
#include "compat/nth/webhook_body.hpp"
#include "controllers/operator/node_agent.hpp"
#include "core/fit/scheduler.hpp"
#include "core/guard/external_drain_plan.hpp"
#include "core/maintenance/node_plan.hpp"
#include "core/notices/listing.hpp"
#include "core/report/events.hpp"
#include "core/report/summary.hpp"
#include "core/stages/plan.hpp"
#include "kube/config.hpp"
#include "kube/watch_stream.hpp"
#include "providers/machine_api/guard.hpp"
#include "providers/machine_api/platform.hpp"
#include "sources/aws/metadata_notices.hpp"
#include "sources/azure/events.hpp"
#include "sources/gcp/metadata_source.hpp"
#include "sources/queue/hook_plan.hpp"
#include "store/admission_review.hpp"
#include "store/annotations.hpp"
#include "store/custom_resources.hpp"
#include "store/external_drain.hpp"
#include "store/needs.hpp"
#include "store/objects.hpp"
#include "store/workloads.hpp"

namespace lifeboat::fuzz {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) {
    static_cast<void>(std::fprintf(stderr, "Broken: %s\n", promise));
    std::abort();
  }
}

const EvacuatorPolicy& policy() {
  static const EvacuatorPolicy defaults = World().policy;
  return defaults;
}

// Whatever is stored must open again, and be stored the same the next time.
void plan_and_store(Node node) {
  node.readiness = Readiness::Ready;
  const Node planned = plan({.node = node, .progress = node.progress()}, policy(), t0).node;
  json::object stored;
  for (const Notice& notice : planned.notices) {
    stored[std::string(store::notice_prefix) + notice.name] = store::encode(notice);
  }
  if (planned.record) {
    stored[store::record_key] = store::encode(*planned.record);
  }
  for (const Operation& operation : planned.operations) {
    stored[store::annotation_key(operation)] = store::encode(operation);
  }
  Node again;
  store::decode_annotations(JsonView(json::value(stored)), again);
  require(unreadable_events(again).empty(), "what we store can be read");
  for (const Notice& notice : again.notices) {
    require(store::encode(notice) == notice.stored, "storing a notice again changes nothing");
  }
}

void queue_message(std::string_view input) {
  Node node;
  for (const queue::Event& event : queue::read_message(input, t0, 120s).events) {
    require(aws::is_instance_id(event.instance), "an event is about an instance");
    queue::HookState state{.event = event};
    state.event.notice.hook.timeout = 30s;
    RequeueClock clock(t0);
    queue::set_hook_deadline(state, {}, clock);
    apply_report(node, event.has_hook() ? state.event.notice : event.notice, t0);
  }
  plan_and_store(node);
}

void metadata_reply(std::string_view input) {
  Node node;
  const auto take = [&node](const Listing& listing) { apply_listing(node, listing, t0); };
  for (const auto read : {aws::read_spot, aws::read_rebalance, aws::read_maintenance, gcp::read_upcoming_maintenance,
                          gcp::read_shutdown_details}) {
    take(read(input, t0).listing);
  }
  take(aws::LifecycleReader()(input, t0).listing);
  take(azure::read_events(input, "vm", policy(), t0).reading.listing);
  VirtualLoop loop;
  FakeNetwork network;
  network.server = [input](const std::string&, const net::Request& request) {
    require(!request.target.contains('\n') && !request.target.contains(' '), "an ETag stays text");
    return net::Response{.status = 200, .headers = {{"etag", std::string(input)}}, .body = std::string(input)};
  };
  const Log silent([](Level, std::string_view, const Fields&) {});
  const gcp::MetadataSource source(
      loop, *network.open({}), silent, policy(),
      {.on_listing = take, .on_failure = [](std::string_view) {}, .now = [] { return t0; }});
  loop.advance(100ms);
  plan_and_store(node);
}

void guard_and_store(Node node) {
  World world;
  Pod& pod = world.pod("job");
  pod.annotations.emplace(drain_annotation::drain, "wait");
  node.unschedulable = true;
  node.readiness = Readiness::Ready;
  std::optional<ExternalDrain> drain = node.external_drain.copy();
  const GuardPolicy limits{.max_hold = 5min};
  RequeueClock clock(t0);
  const GuardVerdict verdict = judge_eviction({.pod = pod,
                                               .node = node,
                                               .drain = drain ? &*drain : nullptr,
                                               .view = {},
                                               .find_node = [&node](const std::string&) { return &node; }},
                                              limits, clock);
  require(verdict.held_until <= t0 + limits.max_hold, "no record lengthens a hold");
  add_answer(drain, node, {.entry = verdict.entry});
  drain = follow_external_drain(*drain, node, {.pods = {&pod}}, limits, clock);
  summarize(*drain);
  store::patch_external_drain(node, drain);
}

void stored_notice(std::string_view input) {
  json::object annotations;
  for (const std::string_view key :
       {std::string_view("notice.lifeboat.sh/x"), store::record_key, store::repair_key, store::external_drain_key}) {
    annotations[key] = input;
  }
  Node node;
  store::decode_annotations(JsonView(json::value(annotations)), node);
  require(node.notices.size() + node.unreadable_notices.size() == 1, "no notice is dropped");
  plan_and_store(node);
  summarize(node, t0);
  guard_and_store(node);
  if (const auto review = store::decode_eviction_review(input)) {
    require(parse_json(store::encode_review_answer(*review, review->user)).has_value(), "an answer is JSON");
  }
}

Operation decode_operation(const std::string& stored) {
  Node node;
  store::decode_annotations(JsonView(json::value(json::object{{"maintenance.lifeboat.sh/1", stored}})), node);
  return node.operations.at(0);
}

void act_on_maintenance(Maintenance maintenance, const std::string& stored_operation) {
  maintenance.uid = "1";
  const Operation operation = decode_operation(stored_operation);
  const std::string stored = store::encode(operation);
  require(store::encode(decode_operation(stored)) == stored, "storing an operation again changes nothing");
  Node node;
  apply_change(node, change_to(operation), t0);
  RequeueClock clock(t0);
  const WindowState window = window_state(maintenance.windows, clock);
  require(window.is_open || window.next_opening > t0, "a closed window opens again");
  plan_maintenance_node(operation, {.node = node, .maintenance = &maintenance}, clock);
  describe_wait(node, plan_pools({&maintenance}, {.nodes = {{&node}}}, {}, clock).front());
  plan_and_store(node);
}

void place_replacement(JsonView object) {
  const Pod pod = store::decode_pod(object);
  const PodNeeds needs = store::decode_needs(object);
  const std::vector<Host> hosts = {
      {.node = store::decode_node(object), .allocatable = store::decode_resources(object["status"]["allocatable"])}};
  const std::vector<ScheduledPod> tenants = {{.pod = &pod, .needs = &needs}};
  const NamespaceLabels namespaces;
  Scheduler(hosts, tenants, namespaces).find_place(tenants.front());
}

// One object is read as each kind in turn. Its field "visit" is a node's way through it as a Maintenance.
void custom_resource(std::string_view input) {
  const json::value document = parse_json(input).value_or(nullptr);
  const JsonView object(document);
  act_on_maintenance(store::decode_maintenance(object), to_json(object["visit"].copy()));
  require(store::spec_of(store::decode_evacuation(object)).is_object(), "an Evacuation can be written");
  store::decode_drain_rule(object);
  node_agents::daemon_set_for(node_agents::decode_node_agent(object), {}, {});
  place_replacement(object);
}

void act_on_object(JsonView object) {
  World world;
  world.notice(NoticeKind::SpotInterruption, t0 + 2min);
  world.pods.push_back(store::decode_pod(object));
  world.budgets = {{store::decode_budget(object)}};
  world.step(t0);
  const Node node = store::decode_node(object);
  summarize(node, t0);
  plan_and_store(node);
  for (const auto& [version, kind] :
       {std::pair("apps/v1", "Deployment"), {"apps/v1", "StatefulSet"}, {"batch/v1", "Job"}}) {
    store::find_workload_kind({.api_version = version, .kind = kind})->decode(object);
  }
  store::decode_policy(object);
  store::decode_pause(object);
  for (const providers::Platform* platform : providers::platforms()) {
    platform->decode(object);
  }
}

void watch_stream(std::string_view input) {
  const auto read = [input](std::size_t piece, bool acts) {
    std::string events;
    kube::WatchStream stream([&](std::string_view type, JsonView object) -> Result<> {
      events += fmt::format("{} {}\n", type, to_json(object.copy()));
      if (acts) {
        act_on_object(object);
      }
      return {};
    });
    for (std::size_t at = 0; at < input.size(); at += piece) {
      if (!stream.feed(input.substr(at, piece))) {
        return events + "refused";
      }
    }
    return events;
  };
  require(read(input.size(), true) == read(1 + (input.size() % 13), false), "how the pieces fall does not matter");
}

void webhook_template(std::string_view input) {
  DrainResult result{.notice = {.description = "a \"quote\",\n<and> more", .seen = t0}, .pods = {"a", "b"}};
  result.node.labels.add("a.b/c", "2");
  const auto type = static_cast<templates::BodyType>(input.size() % 3);
  const auto rendered = templates::render_body(input, nth::webhook_data(result, {}, t0), type, t0, {{{"A", "b"}}});
  require(rendered ? rendered->size() <= 2UZ << 20U : !rendered.error().message.empty(), "the output is bounded");
}

void time_or_duration(std::string_view input) {
  for (const auto time : {parse_rfc3339(input), parse_http_date(input)}) {
    require(!time || parse_rfc3339(format_time(*time)) == time, "a time reads back");
  }
  providers::has_fired_within(input, 48h, t0);
  const auto duration = parse_duration(input);
  require(!duration || (*duration <= longest_duration && parse_duration(format_duration(*duration)) == duration),
          "a duration is in range, and reads back");
}

void kubeconfig(std::string_view input) {
  const int file = ::memfd_create("kubeconfig", MFD_CLOEXEC);
  require(::write(file, input.data(), input.size()) == std::ssize(input), "the input can be put in a file");
  // Relative paths in it then lead nowhere. Nothing is run, and nothing connected to.
  const auto config = kube::load_kubeconfig({fmt::format("/proc/self/fd/{}", file)}, {}, {});
  ::close(file);
  require(config ? !*config || !(*config)->endpoint.url.host.empty() : !config.error().message.empty(),
          "it has a server, or a cause");
}

constexpr auto all = std::to_array<Target>({{"queue", queue_message},
                                            {"metadata", metadata_reply},
                                            {"notices", stored_notice},
                                            {"resources", custom_resource},
                                            {"watch", watch_stream},
                                            {"templates", webhook_template},
                                            {"times", time_or_duration},
                                            {"kubeconfig", kubeconfig}});

}  // namespace

std::span<const Target> targets() { return all; }

}  // namespace lifeboat::fuzz
