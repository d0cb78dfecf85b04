#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/loop.hpp"
#include "runtime/task_group.hpp"

// In a storm there are more requests than the API server can take at once, and any one class of them can hang or be
// throttled: by a tenant's webhook, say. So each class has a share of its own, and each purpose has places that no
// other can take.
namespace lifeboat::kube {

// Most urgent first. The last two give way to all the others.
enum class Purpose : std::uint8_t { Cordon, Status, Read, Delete, Evict, Event, Idle };

struct Priority {
  Purpose purpose = Purpose::Read;
  Time due = Time::max();

  auto operator<=>(const Priority&) const = default;
};

// What came of a request, as far as it tells about others of its class.
struct Feedback {
  bool was_served = false;  // With a yes or a no.
  bool timed_out = false;
  Duration pause{};  // That the server asks for.
};

// Bounds the requests in flight, and lets the most urgent go first.
class RequestQueue : NonCopyable {
  struct Share;

 public:
  // A place in the line, and then the right to have one request in flight.
  class Turn : NonCopyable {
   public:
    Turn(RequestQueue& queue, const std::string& request_class, Priority priority);
    ~Turn();

    Task<> wait();
    [[nodiscard]] bool has_come() const { return granted_at_.has_value(); }
    [[nodiscard]] std::optional<Instant> granted_at() const { return granted_at_; }
    // Its class hangs, or is throttled.
    [[nodiscard]] bool is_stalled() const;
    // Its class has lately needed more than the usual time.
    [[nodiscard]] bool is_slow() const;
    void report(const Feedback& feedback);

   private:
    friend class RequestQueue;

    RequestQueue& queue_;
    Share& share_;
    Purpose purpose_;
    std::uint64_t serial_;
    std::multimap<Priority, Turn*>::iterator place_;
    std::optional<Instant> granted_at_;
    Signal granted_{queue_.loop_};
  };

  explicit RequestQueue(Loop& loop);

  // Only for those who ask for one.
  void limit_rate(std::size_t per_second, std::size_t burst);
  [[nodiscard]] bool is_stalled(const std::string& request_class) const;
  // Until a request that gives way to all others would have its turn, or until the limit. Returns which.
  Task<bool> wait_until_idle(std::optional<Instant> limit = std::nullopt);

 private:
  using Counts = std::array<std::size_t, std::to_underlying(Purpose::Idle) + 1>;

  struct Share {
    std::multimap<Priority, Turn*> waiting;
    Counts in_flight{};
    std::size_t all_in_flight = 0;
    std::size_t served = 0;
    std::optional<Instant> owed_since;  // An answer.
    Instant paused_until;
    Instant slow_until;

    [[nodiscard]] bool is_stalled(Instant now) const;
  };

  // Of the shares that are not stalled: one that hangs costs the server nothing, and must cost the others nothing.
  struct Load {
    Counts in_flight{};
    Counts waiting_classes{};
    std::size_t evicting_classes = 0;
  };

  Task<> run();
  std::optional<Instant> grant_turns();
  Load take_stock(Instant now);
  [[nodiscard]] bool has_room(const Share& share, const Load& load, Instant now) const;
  [[nodiscard]] std::optional<Instant> next_change(Instant now) const;

  Loop& loop_;
  std::map<std::string, Share> shares_;
  std::size_t all_in_flight_ = 0;
  std::uint64_t turns_taken_ = 0;
  Instant::duration spacing_{};
  Instant::duration head_start_{};
  Instant next_in_line_;
  Instant next_event_in_backlog_;
  Signal changed_;
  TaskGroup tasks_;
};

// Requests that hang or are throttled together have one class: the method and the resource, such as
// "PATCH nodes/status". A write to a pod adds its namespace, since that is what tenants' webhooks select on.
std::string class_of(std::string_view method, std::string_view path);

}  // namespace lifeboat::kube
