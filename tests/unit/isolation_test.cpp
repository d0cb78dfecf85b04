// An exception in one node's work, or one key's, stays there.

#include <gtest/gtest.h>

#include <stdexcept>

#include "app/wiring.hpp"
#include "engine/fleet.hpp"
#include "fake_network.hpp"
#include "runtime/supervise.hpp"
#include "runtime/work_queue.hpp"
#include "store/objects.hpp"
#include "virtual_loop.hpp"
#include "world.hpp"

namespace lifeboat {
namespace {

// Two Nodes with no pods, behind a server that applies each patch's cordon and annotations.
struct Isolation : testing::Test {
  Isolation() {
    network.server = [this](const std::string&, const net::Request& request) { return answer(request); };
    report_task_failures(loop, log, client->metrics());
  }

  net::Response answer(const net::Request& request) {
    const std::string& target = request.target;
    if (target.contains("watch=true")) {
      return {.status = 403};
    }
    if (request.method != "PATCH") {
      json::array items;
      if (target.starts_with("/api/v1/nodes?")) {
        items = {stored.at("bad"), stored.at("good")};
      }
      const json::object metadata{{"resourceVersion", std::to_string(version)}};
      return {.status = 200, .body = to_json(json::object{{"kind", "List"}, {"metadata", metadata}, {"items", items}})};
    }
    const bool is_bad = target.contains("/bad");
    if (is_bad && writes_throw) {
      throw std::runtime_error("boom");
    }
    json::object& node = stored.at(is_bad ? "bad" : "good").as_object();
    const json::value patch = parse_json(request.body).value();
    const JsonView annotations = JsonView(patch)["metadata"]["annotations"];
    for (const std::string_view key : annotations.keys()) {
      object_at(object_at(node["metadata"])["annotations"])[key] = annotations[key].copy();
    }
    if (JsonView(patch)["spec"]["unschedulable"].is_true()) {
      object_at(node["spec"])["unschedulable"] = true;
    }
    object_at(node["metadata"])["resourceVersion"] = std::to_string(++version);
    return {.status = 200, .body = to_json(node)};
  }

  static engine::NodeMutation paced_notice() {
    return [](Node& node, Time now) { apply_report(node, {.kind = NoticeKind::ScheduledEvent, .id = "work"}, now); };
  }

  [[nodiscard]] bool is_cordoned(const std::string& name) const { return nodes.find(name)->unschedulable; }

  VirtualLoop loop;
  FakeNetwork network;
  json::value stored = parse_json(R"({"bad":{"metadata":{"name":"bad","uid":"1","resourceVersion":"1"}},)"
                                  R"("good":{"metadata":{"name":"good","uid":"2","resourceVersion":"1"}}})")
                           .value();
  int version = 1;
  bool writes_throw = false;
  Names errors;
  Log log{[this](Level level, std::string_view, const Fields& fields) {
    if (level == Level::Error) {
      errors.push_back(fields.at(0).value + ": " + fields.at(1).value);
    }
  }};
  app::Settings settings =
      app::parse_settings(Names{"--max-concurrent-drains=2", "--emit-kubernetes-events=false"}, {}).value();
  std::unique_ptr<kube::Client> client =
      kube::Client::create(loop, network, {.endpoint = {.url = net::parse_url("http://127.0.0.1:1").value()}}).value();
  kube::Cache<Node> nodes{*client, log, {.what = "the Nodes", .path = "/api/v1/nodes"}, store::decode_node};
  app::EngineParts parts{*client, nodes, settings, log, {}, nullptr};
};

TEST_F(Isolation, ANodeWhosePlanThrowsIsLoggedCountedAndRetriedAndHoldsUpNoAdmission) {
  loop.advance(100ms);
  engine::Fleet fleet(parts.services(), log, settings.limits);
  bool throws = true;
  fleet.mutate(*nodes.find("bad"), "work", [&](Node& node, Time now) {
    if (throws) {
      throw std::runtime_error("boom");
    }
    paced_notice()(node, now);
  });
  fleet.mutate(*nodes.find("good"), "work", paced_notice());

  loop.advance(20s);

  EXPECT_TRUE(is_cordoned("good"));
  EXPECT_FALSE(is_cordoned("bad"));
  EXPECT_EQ(errors.at(0), "node/bad: boom");
  EXPECT_LT(errors.size(), 12U);
  EXPECT_TRUE(client->metrics().render().contains(fmt::format("lifeboat_task_failures_total {}\n", errors.size())));
  throws = false;
  loop.advance(10s);
  EXPECT_TRUE(is_cordoned("bad"));
}

TEST_F(Isolation, SoIsOneWhoseWriteThrows) {
  loop.advance(100ms);
  engine::Fleet fleet(parts.services(), log, settings.limits);
  writes_throw = true;
  fleet.mutate(*nodes.find("bad"), "work", paced_notice());
  fleet.mutate(*nodes.find("good"), "work", paced_notice());

  loop.advance(20s);

  EXPECT_TRUE(is_cordoned("good"));
  EXPECT_EQ(errors.at(0), "node/bad: boom");
  EXPECT_LT(errors.size(), 12U);
  writes_throw = false;
  loop.advance(10s);
  EXPECT_TRUE(is_cordoned("bad"));
}

Task<WorkQueue::Pass> throw_once(Names& passes, std::string key) {
  passes.push_back(key);
  if (passes.size() == 1) {
    throw std::runtime_error("boom");
  }
  co_return std::nullopt;
}

TEST_F(Isolation, AKeyThatThrowsGivesItsPlaceUpAndIsRetried) {
  Names passes;
  WorkQueue queue(loop, 1, std::bind_front(throw_once, std::ref(passes)));
  queue.add("first");
  queue.add("second");
  loop.advance(1s);
  EXPECT_EQ(passes, (Names{"first", "second", "first"}));
  EXPECT_EQ(errors, Names{"first: boom"});
}

Task<> write_anyway(kube::Client& client, std::string& outcome) {
  const auto reply = co_await client.call({.method = "PATCH", .path = "/api/v1/nodes/good", .body = "{}"});
  outcome = reply ? "written" : reply.error().message;
}

TEST_F(Isolation, ADryRunWritesNothingEvenForCodeThatDoesNotAsk) {
  engine::Effects effects(*client, log, true);
  std::string outcome;
  TaskGroup tasks(loop);
  tasks.spawn(write_anyway(*client, outcome));
  loop.advance(1s);
  EXPECT_FALSE(effects.permit("do it"));
  EXPECT_EQ(outcome, "this process is to change nothing");
  EXPECT_EQ(version, 1);
}

}  // namespace
}  // namespace lifeboat
