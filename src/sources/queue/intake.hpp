#pragma once

#include <cstdint>
#include <expected>
#include <optional>

#include "clouds/aws/ec2.hpp"
#include "sources/queue/hooks.hpp"
#include "sources/queue/membership.hpp"

namespace lifeboat::queue {

// Decides whether an event is this cluster's, and if it is, gets it stored.
class Intake : NonCopyable {
 public:
  // What is to become of the event's message.
  struct MessageResult {
    enum class Kind : std::uint8_t { Stored, Discarded, TryAgain };
    Kind kind = Kind::Stored;
    Discard why = Discard::Foreign;
  };
  // How long an instance is given to join the cluster, or to show up in EC2.
  struct WaitLimit {
    Instant until;
    bool may_wait = true;  // If not, the message waits in the queue.
  };

  Intake(const Services& services, Hooks& hooks);

  Task<MessageResult> process(Event event, WaitLimit timeout);

 private:
  // Each gives a fate only if that is the end of the event.
  Task<std::optional<MessageResult>> find_node(Event& event, WaitLimit timeout);
  Task<std::optional<MessageResult>> check_instance(Event& event, WaitLimit timeout);
  Task<std::optional<MessageResult>> check_hook(const Event& event);
  [[nodiscard]] std::optional<MessageResult> without_lookup(const Event& event, const aws::Failure& failure) const;
  // Returns false if the message is to come again.
  Task<bool> await_node(const Event& event, WaitLimit timeout);
  Task<> learn_group(Event& event);
  Task<MessageResult> store(Event event);

  Services services_;
  Hooks& hooks_;
  Membership membership_;
};

}  // namespace lifeboat::queue
