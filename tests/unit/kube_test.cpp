#include <gtest/gtest.h>

#include "kube/list_stream.hpp"
#include "kube/request_queue.hpp"
#include "virtual_loop.hpp"

namespace lifeboat::kube {
namespace {

struct GateTest : testing::Test {
  Task<> pass(std::string name, Priority priority, Duration takes, Feedback feedback) {
    RequestQueue::Turn turn(queue, name, priority);
    co_await turn.wait();
    ++sent[name];
    order.push_back(priority.due);
    co_await loop.sleep(takes);
    turn.report(feedback);
  }

  void send(int count, const std::string& name, Priority priority, Duration takes = 10ms,
            Feedback feedback = {.was_served = true}) {
    for (int index = 0; index < count; ++index) {
      group.spawn(pass(name, priority, takes, feedback));
    }
  }

  VirtualLoop loop;
  RequestQueue queue{loop};
  std::map<std::string, int> sent;
  std::vector<Time> order;
  TaskGroup group{loop};
};

TEST_F(GateTest, TheMostUrgentGoesFirst) {
  for (int second = 100; second > 0; --second) {
    send(1, second % 2 == 0 ? "even" : "odd", {.purpose = Purpose::Evict, .due = Time{Seconds{second}}});
  }
  loop.advance(0s);
  EXPECT_TRUE(std::ranges::is_sorted(order));
  EXPECT_EQ(order.front(), Time{1s});
  loop.advance(1s);
  EXPECT_EQ(order.size(), 100);
}

TEST_F(GateTest, AClassThatHangsTakesOnlyItsOwnFewPlaces) {
  send(1000, "hangs", {.purpose = Purpose::Evict, .due = Time{}}, 1h);
  send(1000, "works", {.purpose = Purpose::Evict});
  loop.advance(1s);
  EXPECT_EQ(sent["hangs"], 16);
  EXPECT_EQ(sent["works"], 1000);
  loop.advance(1s);
  EXPECT_TRUE(queue.is_stalled("hangs"));
  EXPECT_FALSE(queue.is_stalled("works"));
}

TEST_F(GateTest, ManyClassesThatHangStopNeitherCordonsNorDeletionsNorForLongEvictions) {
  for (int tenant = 0; tenant < 10; ++tenant) {
    send(100, std::to_string(tenant), {.purpose = Purpose::Evict, .due = Time{}}, 1h);
  }
  loop.advance(1ms);
  send(100, "cordons", {.purpose = Purpose::Cordon});
  send(100, "deletions", {.purpose = Purpose::Delete});
  send(100, "works", {.purpose = Purpose::Evict});
  loop.advance(100ms);
  EXPECT_EQ(sent["cordons"] + sent["deletions"], 200);
  loop.advance(5s);
  EXPECT_EQ(sent["works"], 100);
}

TEST_F(GateTest, AClassThatIsThrottledPausesAloneAndACancelledWaiterHoldsNobody) {
  send(1, "events", {.purpose = Purpose::Event}, 0s, {.pause = 3s});
  loop.advance(0s);
  TaskGroup cancelled(loop);
  cancelled.spawn(pass("events", {.purpose = Purpose::Cordon}, 0s, {}));
  send(1, "events", {.purpose = Purpose::Event});
  send(1, "evictions", {.purpose = Purpose::Evict});
  loop.advance(2s);
  cancelled.cancel();
  loop.advance(999ms);
  EXPECT_EQ(sent, (std::map<std::string, int>{{"events", 1}, {"evictions", 1}}));
  loop.advance(1ms);
  EXPECT_EQ(sent["events"], 2);
}

TEST(RequestClass, IsTheMethodAndTheResourceAndForAPodsWriteItsNamespace) {
  EXPECT_EQ(class_of("PATCH", "/api/v1/nodes/a/status"), "PATCH nodes/status");
  EXPECT_EQ(class_of("GET", "/api/v1/pods?fieldSelector=a/b"), "GET pods");
  EXPECT_EQ(class_of("POST", "/api/v1/namespaces/a/events"), "POST events");
  EXPECT_EQ(class_of("PATCH", "/api/v1/namespaces/a/pods/b/status"), "PATCH pods/status in a");
  EXPECT_EQ(class_of("GET", "/apis/policy/v1/namespaces/a/poddisruptionbudgets"), "GET poddisruptionbudgets");
  EXPECT_EQ(class_of("GET", "/apis/policy"), "GET discovery");
}

TEST(ListStream, GivesTheSameItemsHoweverItIsCut) {
  constexpr std::string_view text =
      R"({"kind":"PodList","items":[{"a":["x\n",{"items":[1.5]}],"b":null},{"c":true},7],"metadata":{"n":[1]}})";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    json::array items;
    ListStream stream([&](JsonView item) { items.push_back(item.copy()); });
    for (std::size_t from = 0; from < text.size(); from += size) {
      ASSERT_TRUE(stream.feed(text.substr(from, size)));
    }
    EXPECT_EQ(to_json(items), to_json(parse_json(text)->at("items")));
    EXPECT_EQ(to_json(stream.finish().value()), R"({"kind":"PodList","items":[],"metadata":{"n":[1]}})");
  }
}

TEST(ListStream, TakesAListOfAnyLength) {
  int items = 0;
  ListStream stream([&](JsonView) { ++items; });
  ASSERT_TRUE(stream.feed(R"({"items":[{})"));
  for (int index = 0; index < 5000; ++index) {
    ASSERT_TRUE(stream.feed(R"(,{"text":")" + std::string(1000, 'x') + R"("})"));
  }
  EXPECT_EQ(items, 5001);
}

TEST(ListStream, RefusesAListThatIsCutShortAndAnItemThatIsTooLarge) {
  ListStream cut([](JsonView) {});
  EXPECT_TRUE(cut.feed(R"({"kind":"PodList","items":[{})"));
  EXPECT_FALSE(cut.finish());
  ListStream large([](JsonView) {});
  EXPECT_FALSE(large.feed(R"({"items":[")" + std::string(max_object_bytes, 'x')));
}

}  // namespace
}  // namespace lifeboat::kube
