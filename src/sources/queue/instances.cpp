#include "sources/queue/instances.hpp"

#include "clouds/aws/ec2.hpp"
#include "core/notices/listing.hpp"

namespace lifeboat::queue {

Instances::Instances(Loop& loop, engine::Evacuations& evacuations)
    : loop_(loop),
      evacuations_(evacuations),
      departed_(5000),
      subscription_(evacuations.subscribe([this](const Node* changed) {
        if (changed != nullptr) {
          on_node_change(*changed);
        }
      })) {}

void Instances::on_node_change(const Node& changed) {
  const std::string instance = aws::instance_of(changed.provider_id);
  if (evacuations_.nodes().find(changed.name) == nullptr) {
    departed_.insert(instance);
  }
  wake(instance);
}

bool Instances::report(const std::string& instance, const Notice& notice, Time now) {
  const engine::Amendment amendment = [notice](Node& node, Time when) { apply_report(node, notice, when); };
  bool stored = true;
  for (const Node* node : nodes_of(instance)) {
    if (!engine::is_stored(amendment, *node, now)) {
      // A closure must not displace the report that it ends, nor an old report a newer one.
      const std::string version = notice.kind == NoticeKind::ScheduledEvent
                                      ? format_time(notice.issued.value_or(now)) + notice.done_reason
                                      : "";
      evacuations_.amend(*node, notice.id + version, amendment);
      stored = false;
    }
  }
  return stored;
}

Task<> Instances::await_change(std::string instance, std::optional<Instant> limit) {
  const auto place = changes_.try_emplace(instance).first;
  if (!place->second) {
    place->second = std::make_shared<Signal>(loop_);
  }
  const std::shared_ptr<Signal> signal = place->second;
  const OnExit forget([&] {
    if (signal.use_count() == 2) {
      changes_.erase(place);
    }
  });
  co_await signal->wait_until(limit);
}

void Instances::wake(const std::string& instance) {
  if (const auto found = changes_.find(instance); found != changes_.end()) {
    found->second->notify();
  }
}

}  // namespace lifeboat::queue
