#include "queue.hpp"

#include <fmt/core.h>

namespace lifeboat::simulation {

void Queue::send(Message message, bool unruly) {
  Dice& dice = timeline_.dice;
  message.sent = timeline_.now();
  Duration delay = dice.between(10ms, 500ms);
  if (unruly && dice.chance(0.2)) {
    delay = dice.between(1s, 30s);
    facts_.excuse(delay);
  }
  add(message, delay);
  while (unruly && dice.chance(0.3)) {
    add(message, dice.between(0s, dice.chance(0.5) ? 2s : 4min));
  }
}

void Queue::add(Message message, Duration delay) {
  message.visible = timeline_.now() + delay;
  messages_.emplace(fmt::format("{:03}-{}", timeline_.dice.between(0, 999), ++sent_), std::move(message));
  timeline_.after(delay, [this] { hand_out(); });
}

void Queue::serve(const std::shared_ptr<Exchange>& exchange) {
  const json::value body = parse_json(exchange->request.body).value();
  const JsonView call(body);
  if (call["Entries"].exists()) {
    for (const JsonView entry : call["Entries"].items()) {
      if (const auto deleted = messages_.extract(entry["ReceiptHandle"].text())) {
        on_deleted(deleted.mapped());
      }
    }
    exchange->answer({.status = 200, .body = "{}"});
    return;
  }
  polls_.push_back({.exchange = exchange, .visibility = Seconds{call["VisibilityTimeout"].integer().value()}});
  timeline_.after(Seconds{call["WaitTimeSeconds"].integer().value()}, [this, exchange] {
    if (std::erase_if(polls_, [&](const Poll& each) { return each.exchange == exchange; }) > 0) {
      exchange->answer({.status = 200, .body = "{}"});
    }
  });
  hand_out();
}

// Also to a poll whose client has gone.
void Queue::hand_out() {
  const Time now = timeline_.now();
  while (!polls_.empty()) {
    const Poll poll = polls_.front();
    json::array batch;
    for (auto& [id, message] : messages_) {
      if (message.visible > now || batch.size() == 10) {
        continue;
      }
      message.visible = now + poll.visibility;
      message.first_received = message.first_received.value_or(now);
      if (message.cause != nullptr && message.cause->ended) {
        message.cause->ended = std::max(*message.cause->ended, now);  // To Lifeboat it may be news.
      }
      json::object entry{{"MessageId", id}, {"ReceiptHandle", id}, {"Body", message.body}};
      entry["Attributes"].emplace_object()["ApproximateFirstReceiveTimestamp"] =
          std::to_string(message.first_received->time_since_epoch().count());
      batch.emplace_back(std::move(entry));
    }
    if (batch.empty()) {
      return;
    }
    polls_.pop_front();
    json::object reply;
    reply["Messages"] = std::move(batch);
    poll.exchange->answer({.status = 200, .body = to_json(reply)});
    timeline_.after(poll.visibility, [this] { hand_out(); });
  }
}

}  // namespace lifeboat::simulation
