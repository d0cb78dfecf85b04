#include <gtest/gtest.h>

#include "compat/nth/templates/body.hpp"
#include "core/base/text.hpp"
#include "kube/config.hpp"
#include "kube/watch_stream.hpp"
#include "scratch.hpp"
#include "sources/aws/metadata_notices.hpp"
#include "sources/queue/messages.hpp"
#include "store/annotations.hpp"
#include "store/objects.hpp"
#include "world.hpp"

// The limits of docs/promises.md. Each input is far enough past its limit to overflow the stack, or the memory, of a
// parser that had none.
namespace lifeboat {
namespace {

using InputLimits = Scratch;

std::string repeated(std::string_view text, int times) {
  std::string all;
  for (int count = 0; count < times; ++count) {
    all += text;
  }
  return all;
}

testing::AssertionResult says(const std::string& message, std::string_view words) {
  return message.contains(words) ? testing::AssertionSuccess() : testing::AssertionFailure() << message;
}

TEST_F(InputLimits, NestedJsonIsRefusedWhereverItComesFrom) {
  const std::string deep = repeated("[", 200'000);
  constexpr std::string_view refusal = "nested more than 64 deep";
  EXPECT_TRUE(says(queue::read_message(deep, t0, 120s).about, refusal));
  EXPECT_TRUE(says(aws::read_maintenance(deep, t0).problem.value().message, refusal));
  Node node;
  store::decode_annotations(JsonView(json::value(json::object{{"notice.lifeboat.sh/a", deep}})), node);
  EXPECT_TRUE(says(node.unreadable_notices.at(0).why, refusal));
  kube::WatchStream stream([](std::string_view, JsonView) { return Result<>(); });
  EXPECT_TRUE(says(stream.feed(deep + "\n").error().message, refusal));
}

TEST_F(InputLimits, AWatchEventThatDoesNotEndIsCutOff) {
  kube::WatchStream stream([](std::string_view, JsonView) { return Result<>(); });
  ASSERT_TRUE(stream.feed(std::string(4UZ << 20U, ' ')));
  EXPECT_TRUE(says(stream.feed(" ").error().message, "larger than 4194304 bytes"));
}

TEST_F(InputLimits, ATemplateIsBoundedInDepthStepsAndOutput) {
  const json::object data{{"List", json::array(100, json::value(std::string(1000, 'x')))}};
  const auto refusal = [&](const std::string& text) {
    return templates::render_body(text, data, templates::BodyType::Text, t0, {}).error().message;
  };
  EXPECT_TRUE(says(refusal(repeated("{{if 1}}", 100'000)), "nested"));
  EXPECT_TRUE(says(refusal("{{" + repeated("(", 100'000)), "nested"));
  EXPECT_TRUE(says(refusal(repeated("{{range $.List}}", 10) + repeated("{{end}}", 10)), "too many steps"));
  EXPECT_TRUE(says(refusal(repeated("{{range .List}}{{.}}{{end}}", 10)), "more than 262144 bytes"));
}

TEST_F(InputLimits, AKubeconfigIsBoundedInSizeAndDepthAndItsAliasesAreNotExpanded) {
  const auto refusal = [&](const std::string& text) {
    return kube::load_kubeconfig({write("config", text)}, {}, {}).error().message;
  };
  EXPECT_TRUE(says(refusal(std::string(5UZ << 20U, '#')), "larger than 4 MiB"));
  EXPECT_TRUE(says(refusal(repeated("- ", 100'000)), "is nested 500 deep or more"));
  std::string doubling = "current-context: x\na0: &a0 []\n";
  for (int level = 1; level <= 100; ++level) {
    doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  }
  EXPECT_TRUE(says(refusal(doubling + "contexts: *a100"), "no context named"));
}

TEST_F(InputLimits, APodKeepsOnlySomeKilobytesOfLabelsAndAlwaysThoseThatSayHowItIsDrained) {
  json::value object = parse_json(R"({"metadata":{"labels":{}}})").value();
  json::object& labels = object.at("metadata").at("labels").as_object();
  for (int index = 0; index < 10'000; ++index) {
    labels[std::to_string(index)] = std::string(63, 'x');
  }
  labels["cluster.x-k8s.io/drain"] = "skip";
  const Pod pod = store::decode_pod(JsonView(object));
  EXPECT_LT(pod.labels.bytes(), max_label_bytes + 100);
  EXPECT_TRUE(pod.has_more_labels);
  EXPECT_EQ(pod.labels.find("cluster.x-k8s.io/drain"), "skip");
}

TEST_F(InputLimits, WhatATerminalWouldObeyIsNotPassedOn) {
  EXPECT_EQ(excerpt("a\u009B31m\x1B[0m\u2028é"), "a 31m [0m é");
}

}  // namespace
}  // namespace lifeboat
