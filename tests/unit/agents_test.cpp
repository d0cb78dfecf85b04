#include <gtest/gtest.h>

#include "controllers/operator/rollout.hpp"

namespace lifeboat::node_agents {
namespace {

Duration pause_for(json::object status, std::int64_t nodes_in_cluster) {
  return pause_after_deletion({.generation = 3, .status = std::move(status)}, nodes_in_cluster);
}

json::object counted(std::int64_t desired, std::int64_t updated, std::int64_t misscheduled = 0) {
  return {{"observedGeneration", 3},
          {"desiredNumberScheduled", desired},
          {"updatedNumberScheduled", updated},
          {"numberMisscheduled", misscheduled}};
}

TEST(PauseAfterDeletion, IsShortAfterAFinishedRolloutOfAnySize) { EXPECT_EQ(pause_for(counted(5000, 5000), 5000), 2s); }

TEST(PauseAfterDeletion, GrowsWithThePodsLeftToMakeOrRemove) { EXPECT_EQ(pause_for(counted(100, 40, 20), 5000), 6s); }

TEST(PauseAfterDeletion, AllowsForEveryNodeWhileTheCountsAreOld) {
  json::object status = counted(10, 10);
  status["observedGeneration"] = 2;
  EXPECT_EQ(pause_for(status, 100), 7s);
  EXPECT_EQ(pause_for({}, 100), 7s);
}

TEST(PauseAfterDeletion, IsBoundedWhateverTheStatusSays) {
  EXPECT_EQ(pause_for({}, 5000), 27s);
  EXPECT_EQ(pause_for(counted(INT64_MAX, INT64_MIN, INT64_MAX), 1), 27s);
  EXPECT_EQ(pause_for(counted(0, 50), 1), 2s);
}

}  // namespace
}  // namespace lifeboat::node_agents
