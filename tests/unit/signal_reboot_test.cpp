#include "cli/signal_reboot/signal_reboot.hpp"

#include <gtest/gtest.h>

namespace lifeboat {
namespace {

// Nothing here reaches a real process.
struct FakeInit : testing::Test {
  Result<std::string> run(std::string_view boot_id) {
    return cli::reboot_if_on(boot_id, {.boot_id = [this] { return running; },
                                       .send =
                                           [this](int signal) {
                                             sent.push_back(signal);
                                             return answer;
                                           }});
  }

  Result<std::string> running = "4f2a-b0\n";
  Result<> answer;
  std::vector<int> sent;
};

TEST_F(FakeInit, GetsSystemdsSignalOnTheBootThatWasMeant) {
  EXPECT_TRUE(run(" 4F2A-B0"));
  EXPECT_EQ(sent, std::vector{39});
}

TEST_F(FakeInit, GetsNothingOnAnyOtherBootOrWhenThatIsNotKnown) {
  EXPECT_TRUE(run("4f2a").value().starts_with("Not rebooting"));
  running = "";
  EXPECT_TRUE(run("").value().starts_with("Not rebooting"));
  running = fail("permission denied");
  EXPECT_TRUE(run("4f2a-b0").error().message.contains("SYS_PTRACE"));
  EXPECT_TRUE(sent.empty());
}

TEST_F(FakeInit, ThatRefusesTheSignalFailsTheJob) {
  answer = fail("operation not permitted");
  EXPECT_TRUE(run("4f2a-b0").error().message.contains("KILL"));
}

}  // namespace
}  // namespace lifeboat
