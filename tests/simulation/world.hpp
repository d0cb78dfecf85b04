#pragma once

#include <deque>

#include "checker.hpp"
#include "cluster.hpp"
#include "core/report/tally.hpp"
#include "other_drains.hpp"
#include "process.hpp"

namespace lifeboat::simulation {

// One run: the models, Lifeboat's processes, the scenario's happenings, and the checker.
class World : NonCopyable {
 public:
  World(Scenario scenario, std::uint64_t seed, bool traces);

  // Each stops at the first breach.
  void run_until(Time end);
  void run_until_settled();

  [[nodiscard]] const std::optional<Breach>& breach() const { return checker_.breach(); }
  [[nodiscard]] const Tally& deadlines() const { return checker_.deadlines(); }
  // What a real cluster can be compared with: the marks on the first nodes, and the fate of the first pods.
  [[nodiscard]] json::value outcome() const;

 private:
  void connect_checker();
  void tick();
  void forge();
  void bring_about(const Happening& happening);
  bool bring_about_fault(const Happening& happening);
  void act_as_person(const Happening& happening, const std::string& node);
  void request_drain(const Happening& happening, const std::string& node);
  void judge_deadline(const Cause& cause, const std::function<void()>& withdraw);
  void register_again(const Instance& instance, Cause& cause);
  void follow_reboot(Instance& instance);
  void relieve();
  void pause(const Happening& happening);
  void maintain(const Happening& happening);
  void clear_failures();

  Scenario scenario_;
  Timeline timeline_;
  Facts facts_;
  Store store_;
  Cloud cloud_;
  ApiServer api_;
  AwsApi aws_;
  Checker checker_;
  std::optional<Cluster> cluster_;
  std::deque<Process> processes_;
  std::optional<OtherDrains> other_drains_;
  std::set<std::string> set_aside_;
  bool has_had_mishap_ = false;
  std::map<std::string, std::pair<Object, std::string>> fates_;  // Of the first pods, by name.
};

}  // namespace lifeboat::simulation
