#include "providers/registry/power_watch.hpp"

#include <algorithm>
#include <utility>

#include "clouds/aws/ec2.hpp"

namespace lifeboat::providers {
namespace {

constexpr Duration longest_interval = 10s;

}  // namespace

PowerWatch::PowerWatch(const Services& services, Owners& owners)
    : services_(services),
      owners_(owners),
      queue_(services.loop, aws::ec2_batch_size, std::bind_front(&PowerWatch::ask, this)),
      subscription_(services.fleet.subscribe([this](const Node* changed) {
        if (changed != nullptr && (reason_to_ask(*changed) != nullptr || readings_.contains(changed->name))) {
          queue_.add(changed->name);
        }
      })) {}

Power PowerWatch::of(const Node& node) const {
  const auto reading = readings_.find(node.name);
  return reading != readings_.end() && reading->second.node_uid == node.uid ? reading->second.power : Power::Unknown;
}

void PowerWatch::ask_soon(const std::string& node_name) {
  if (const auto reading = readings_.find(node_name); reading != readings_.end()) {
    reading->second.next = {};
    reading->second.interval = 1s;
  }
  queue_.add(node_name);
}

// A Ready node in mid-drain is plainly on.
const Notice* PowerWatch::reason_to_ask(const Node& node) const {
  const Notice* found = find_pointer(node.notices, [](const Notice& each) {
    return concerns_own_step(each.kind) && each.is_active() && each.action == Action::Drain;
  });
  if (found == nullptr) {
    return nullptr;
  }
  const bool was_off = node.record && node.record->machine_off;
  return was_off || node.readiness != Readiness::Ready || services_.fleet.drain_state(node.name).allows_termination()
             ? found
             : nullptr;
}

Task<WorkQueue::Pass> PowerWatch::ask(std::string node_name) {
  engine::Fleet& fleet = services_.fleet;
  const Node* node = fleet.nodes().find(node_name);
  const Notice* reason = node != nullptr ? reason_to_ask(*node) : nullptr;
  // A repair is called off if its steps need the machine running. Were that forgotten, it would begin again at once.
  const bool holds_repair =
      node != nullptr && node->repair() != nullptr && node->readiness != Readiness::Ready && is_off(of(*node));
  if (reason == nullptr && !holds_repair) {
    if (readings_.erase(node_name) > 0 && node != nullptr) {
      fleet.note_power(*node, Power::Unknown);
    }
    co_return std::nullopt;
  }
  Reading& reading = readings_[node_name];
  if (reading.node_uid != node->uid || reading.readiness != node->readiness) {
    reading = {.node_uid = node->uid, .readiness = node->readiness, .reason = reading.reason};
  }
  if (reason != nullptr) {
    reading.reason = *reason;
  }
  if (const Instant now = services_.loop.now(); now < reading.next) {
    co_return std::chrono::ceil<Duration>(reading.next - now);
  }
  Notice notice = reading.reason;
  const Power power = co_await owners_.power_of(*node, notice.provider);
  node = fleet.nodes().find(node_name);
  if (node == nullptr || node->uid != reading.node_uid) {
    co_return 0s;
  }
  // A machine that is not found may be running in another account, and fencing it would corrupt its volumes.
  const Power otherwise = power == Power::Gone ? Power::Unknown : power;
  fleet.note_power(*node, is_off(power) ? Power::Off : otherwise);
  if (power == Power::Gone && notice.kind == NoticeKind::MachineDeletion && !notice.machine_gone && !node->is_deleted) {
    notice.machine_gone = services_.client.now();
    fleet.report(*node, notice);
  }
  if (reading.power != power) {
    reading.power = power;
    notify(node);
  }
  reading.next = services_.loop.now() + reading.interval;
  co_return std::exchange(reading.interval, std::min(reading.interval * 2, longest_interval));
}

}  // namespace lifeboat::providers
