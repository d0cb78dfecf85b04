#pragma once

#include <list>

#include "exchange.hpp"
#include "facts.hpp"
#include "runtime/json.hpp"

namespace lifeboat::simulation {

struct Message {
  std::string body;
  std::string instance;
  std::string notice_id;  // Empty if it should lead to no notice.
  Cause* cause = nullptr;
  Time sent;
  std::optional<Time> first_received;
  Time visible;
};

// SQS: each message comes at least once, in any order.
class Queue : NonCopyable {
 public:
  Queue(Timeline& timeline, Facts& facts) : timeline_(timeline), facts_(facts) {}

  // With `unruly`, it may be late, and may come again long after.
  void send(Message message, bool unruly);
  void serve(const std::shared_ptr<Exchange>& exchange);
  [[nodiscard]] bool is_empty() const { return messages_.empty(); }

  std::function<void(const Message&)> on_deleted;

 private:
  struct Poll {
    std::shared_ptr<Exchange> exchange;
    Seconds visibility{};
  };

  void add(Message message, Duration delay);
  void hand_out();

  Timeline& timeline_;
  Facts& facts_;
  std::map<std::string, Message> messages_;  // By ID, which is also the receipt.
  int sent_ = 0;
  std::list<Poll> polls_;
};

}  // namespace lifeboat::simulation
