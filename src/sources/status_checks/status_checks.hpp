#pragma once

#include <optional>
#include <set>
#include <string>

#include "clouds/aws/ec2.hpp"
#include "providers/base/services.hpp"

// EC2 knows of faults that a kubelet cannot report: a bad host, an instance or a volume that does not answer. This
// shows them as a Node condition, for a RepairPolicy to match.
namespace lifeboat::status_checks {

constexpr std::string_view condition_type = "InstanceHealthy";

// What the Node's condition is to say, if it is to change. A node that has never been impaired gets none, so that a
// healthy fleet costs no write. `status` is null if EC2 has not said.
std::optional<HealthCondition> next_condition(const Node& node, const aws::InstanceStatus* status, Time now);

bool is_shown_on(const Node& node);
// Takes the condition off the Node.
kube::Call removal(const Node& node);

// Turned off, it takes the conditions away, since nothing would keep them true.
class StatusChecks : NonCopyable {
 public:
  // With no interval, it is off.
  StatusChecks(const providers::Services& services, std::optional<Duration> interval);

 private:
  Task<> poll(Duration interval);
  Task<> check(std::set<std::string> instances, bool forgets_on_failure);
  Task<> remove_all();
  Task<bool> write(kube::Call call);

  providers::Services services_;
  std::set<std::string> unknown_;  // To EC2. One of them in a call fails it for all.
  bool has_failed_ = false;
  FailureLog writing_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::status_checks
