#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "clouds/aws/ec2.hpp"
#include "sources/queue/hooks.hpp"
#include "sources/queue/membership.hpp"

namespace lifeboat::queue {

// Decides whether an event is this cluster's, and if it is, gets it stored.
class Intake : Pinned {
 public:
  // What is to become of the event's message.
  struct Fate {
    enum class Kind : std::uint8_t { Stored, Discarded, TryAgain };
    Kind kind = Kind::Stored;
    Discard why = Discard::Foreign;
  };
  // How long an instance is given to join the cluster, or to show up in EC2.
  struct Patience {
    Instant until;
    bool may_wait = true;  // If not, the message waits in the queue.
  };

  Intake(const Services& services, Hooks& hooks);

  Task<Fate> settle(Event event, Patience patience);

 private:
  // Each gives a fate only if that is the end of the event.
  Task<std::optional<Fate>> find_node(Event& event, Patience patience);
  Task<std::optional<Fate>> check_instance(Event& event, Patience patience);
  Task<std::optional<Fate>> check_hook(const Event& event);
  [[nodiscard]] std::optional<Fate> without_lookup(const Event& event, const aws::Failure& failure) const;
  // Returns false if the message is to come again.
  Task<bool> await_node(const Event& event, Patience patience);
  Task<> learn_group(Event& event);
  Task<Fate> store(Event event);

  Services services_;
  Hooks& hooks_;
  Membership membership_;
};

}  // namespace lifeboat::queue
