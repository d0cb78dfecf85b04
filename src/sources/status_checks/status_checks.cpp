#include "sources/status_checks/status_checks.hpp"

#include <algorithm>

#include "runtime/backoff.hpp"
#include "runtime/supervise.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::status_checks {
namespace {

// A new instance can be unknown for a moment, so those that are get another try this often.
constexpr std::size_t polls_between_tries = 10;
// After so many polls in a row have failed, what EC2 last said no longer counts.
constexpr int max_failed_polls = 3;

const HealthCondition* condition_of(const Node& node) {
  return find_by(node.health, condition_type, &HealthCondition::type);
}

std::pair<std::string_view, std::string_view> status_and_reason(const aws::InstanceStatus* checks) {
  if (checks == nullptr) {
    return {"Unknown", "NoStatus"};
  }
  // A host that is down takes the other two with it.
  for (const auto& [result, reason] :
       {std::pair{checks->system, "SystemImpaired"}, std::pair{checks->instance, "InstanceImpaired"},
        std::pair{checks->volumes, "VolumeImpaired"}}) {
    if (result == "impaired") {
      return {"False", reason};
    }
  }
  if (checks->system == "ok" && checks->instance == "ok") {
    return {"True", "StatusChecksPassed"};
  }
  return {"Unknown", "NoStatus"};
}

}  // namespace

std::optional<HealthCondition> next_condition(const Node& node, const aws::InstanceStatus* status, Time now) {
  const auto [wanted, reason] = status_and_reason(status);
  const HealthCondition* shown = condition_of(node);
  const bool is_news = shown == nullptr ? wanted == "False"
                                        : (shown->status != wanted || shown->reason != reason) &&
                                              (shown->status != "True" || wanted == "False");
  if (!is_news) {
    return std::nullopt;
  }
  return HealthCondition{
      .type = std::string(condition_type),
      .status = std::string(wanted),
      .since = shown != nullptr && shown->status == wanted ? shown->since : std::chrono::floor<Seconds>(now),
      .reason = std::string(reason)};
}

bool is_shown_on(const Node& node) { return condition_of(node) != nullptr; }

kube::Call removal(const Node& node) {
  return store::patch_conditions({.name = node.name, .conditions = {{.type = std::string(condition_type)}}}, {})
      .value();
}

StatusChecks::StatusChecks(const providers::Services& services, std::optional<Duration> interval)
    : services_(services), writing_(services.loop, services.log, "show EC2's status checks"), tasks_(services.loop) {
  tasks_.spawn(retry_on_exception(services.loop, "status checks",
                                  [this, interval] { return interval ? poll(*interval) : remove_all(); }));
}

Task<> StatusChecks::poll(Duration interval) {
  int failed_polls = 0;
  for (std::size_t polls = 0;; ++polls) {
    const Instant began = services_.loop.now();
    if (polls % polls_between_tries == 0) {
      unknown_.clear();
    }
    std::vector<std::set<std::string>> batches;
    for (const auto& [name, node] : services_.nodes.items()) {
      if (std::string id = aws::instance_of(node.provider_id); !id.empty() && !unknown_.contains(id)) {
        const bool is_full = batches.empty() || batches.back().size() == aws::ec2_batch_size;
        (is_full ? batches.emplace_back() : batches.back()).insert(std::move(id));
      }
    }
    has_failed_ = false;
    for (std::set<std::string>& batch : batches) {
      co_await check(std::move(batch), failed_polls + 1 >= max_failed_polls);
    }
    failed_polls = has_failed_ ? std::min(failed_polls + 1, max_failed_polls) : 0;
    co_await services_.loop.sleep_until(began + interval);
  }
}

Task<> StatusChecks::check(std::set<std::string> instances, bool forgets_on_failure) {
  const auto statuses = co_await aws::describe_statuses(*services_.aws, instances, unknown_);
  has_failed_ = has_failed_ || !statuses;
  if (!statuses && !forgets_on_failure) {
    co_return;
  }
  const Time now = services_.client.now();
  std::vector<kube::Call> calls;
  for (const std::string& id : instances) {
    const aws::InstanceStatus* status = statuses && statuses->contains(id) ? &statuses->at(id) : nullptr;
    for (const Node* node : services_.fleet.nodes_on(id)) {
      if (const auto next = next_condition(*node, status, now)) {
        const Condition wanted{.type = next->type,
                               .status = next->status,
                               .reason = next->reason,
                               .message = "EC2's status checks of instance " + id,
                               .heartbeat = std::chrono::floor<Seconds>(now),
                               .transition = next->since};
        calls.push_back(store::patch_conditions({.name = node->name}, {.conditions = {wanted}}).value());
      }
    }
  }
  for (kube::Call& call : calls) {
    co_await write(std::move(call));
  }
}

Task<> StatusChecks::remove_all() {
  for (Backoff pauses(1s, 5min);; co_await services_.loop.sleep(pauses.next(services_.loop))) {
    std::vector<kube::Call> calls;
    for (const auto& [name, node] : services_.nodes.items()) {
      if (is_shown_on(node)) {
        calls.push_back(removal(node));
      }
    }
    bool are_gone = true;
    for (kube::Call& call : calls) {
      are_gone = co_await write(std::move(call)) && are_gone;
    }
    if (are_gone) {
      co_return;
    }
  }
}

Task<bool> StatusChecks::write(kube::Call call) {
  co_return !services_.effects.permit("show EC2's status checks on Nodes") ||
      writing_.note(kube::ignore_not_found(co_await services_.client.call(std::move(call))));
}

}  // namespace lifeboat::status_checks
