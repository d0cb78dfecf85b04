#include "sources/queue/consumer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/backoff.hpp"
#include "runtime/parallel.hpp"
#include "runtime/supervise.hpp"

namespace lifeboat::queue {
namespace {

using MessageResult = Intake::MessageResult;

// More are opened while there is a backlog. Few stay open, since a poll whose leader has gone can still take a message.
constexpr int fewest_polls = 2;

constexpr std::size_t max_events_held = 4000;
// Beyond this, events that must wait do so in the queue, so that a flood of foreign ones leaves room for ours.
constexpr std::size_t max_events_waiting = 2000;
constexpr Duration time_to_count_as_unreadable = 10s;

// In the order of Discard.
constexpr std::array<std::string_view, 6> discard_names = {"irrelevant", "unknown",   "unreadable",
                                                           "foreign",    "unmanaged", "outdated"};

}  // namespace

Consumer::Consumer(aws::Client& aws, engine::Fleet& fleet, const Log& log, const Settings& settings,
                   const std::string& store_name)
    : instances_(aws, fleet),
      services_{fleet.services(), aws, fleet, instances_, settings, log},
      hooks_(services_, services_.policy.own_pod_namespace, store_name),
      intake_(services_, hooks_),
      deletions_(aws.loop(), {.size = aws::sqs_batch_size, .in_flight = 2, .linger = 250ms},
                 std::bind_front(aws::delete_messages, std::ref(aws), settings.url)),
      finished_(max_events_held),
      undeleted_(max_events_held),
      room_made_(aws.loop()),
      backlog_seen_(aws.loop()),
      // A message whose task has failed is not deleted, so the queue delivers it again.
      messages_(aws.loop(),
                [&loop = aws.loop()](const std::exception& failure) { loop.on_task_failure("a message", failure); }),
      tasks_(aws.loop()) {
  log.info("Reading the queue", {{"queue", settings.url}});

  if (settings.url.ends_with(".fifo")) {
    log.warn(
        "The queue is a FIFO queue, where one message that waits holds up the spot notices behind it. Use a standard "
        "queue");
  }
  for (int index = 0; index < settings.max_polls; ++index) {
    tasks_.spawn(
        retry_on_exception(services_.loop, "the queue", [this, index] { return poll(index >= fewest_polls); }));
  }
}

Result<> Consumer::health() const {
  const bool unreadable = failing_since_ && services_.loop.now() - *failing_since_ >= time_to_count_as_unreadable;
  return unreadable ? fail("the queue cannot be read: {}", failure_) : Result<>();
}

Task<> Consumer::poll(bool only_for_backlog) {
  Loop& loop = services_.loop;
  Backoff pauses(250ms, 4s);
  for (bool resting = only_for_backlog;;) {
    if (resting) {
      resting = false;
      co_await backlog_seen_.wait();
    }
    while (events_held_ >= max_events_held) {
      co_await room_made_.wait();
    }
    const Instant began = loop.now();
    const auto messages =
        co_await aws::receive_messages(services_.aws, services_.settings.url, services_.settings.visibility);
    if (!messages) {
      failing_since_ = failing_since_.value_or(loop.now());
      services_.reporter.source_failed("queue", "");
      failure_ = messages.error().message;
      co_await loop.sleep(pauses.next(loop));
      continue;
    }
    failing_since_.reset();
    pauses.reset();
    std::ranges::for_each(*messages, [this](const aws::Message& message) { take(message); });
    if (messages->size() > 1) {
      backlog_seen_.notify_one();
    } else if (messages->empty()) {
      resting = only_for_backlog;
      co_await loop.sleep_until(began + 200ms);  // Only a server that does not hold polls open makes this a pause.
    }
  }
}

void Consumer::take(const aws::Message& message) {
  if (const auto held = held_.find(message.id); held != held_.end()) {
    held->second.receipt = message.receipt;
    return;
  }
  if (undeleted_.contains(message.id)) {
    return;
  }
  const Time now = services_.client.now();
  Content content = read_message(message.body, now, services_.policy.node_termination_grace);
  add_closures(content);
  // Counted from the first delivery, so that a change of leader does not start the wait afresh.
  const Duration wait = services_.settings.unknown_node_wait;
  const Duration waited = std::max<Duration>(now - message.first_received.value_or(now), 0s);
  const Intake::WaitLimit timeout{.until = services_.loop.now() + (wait - waited),
                                  .may_wait = events_held_ < max_events_waiting};
  const std::size_t events = std::max(content.events.size(), 1UZ);
  held_[message.id] = {.receipt = message.receipt, .events = events};
  events_held_ += events;
  messages_.spawn(handle(message.id, std::move(content), timeout));
}

void Consumer::add_closures(Content& content) const {
  if (!content.closure) {
    return;
  }
  for (const auto& [name, node] : services_.nodes.items()) {
    if (node.find_event(notice_source, content.closure->id) != nullptr) {
      content.events.push_back({.instance = instances_.instance_of(node), .notice = *content.closure});
    }
  }
}

Task<> Consumer::handle(std::string id, Content content, Intake::WaitLimit timeout) {
  const OnExit release([&] {
    events_held_ -= held_.extract(id).mapped().events;
    room_made_.notify();
  });
  std::vector<MessageResult> results(content.events.size(), {.kind = MessageResult::Kind::TryAgain});
  co_await for_each_index(services_.loop, results.size(),
                          std::bind_front(&Consumer::process, this, std::cref(content), timeout, std::ref(results)),
                          results.size());
  if (std::ranges::count(results, MessageResult::Kind::TryAgain, &MessageResult::kind) > 0) {
    co_return;
  }
  const bool is_first_time = finished_.insert(id);
  if (is_first_time && results.empty()) {
    note_discard(id, content.discard, content.about);
  } else if (is_first_time && std::ranges::count(results, MessageResult::Kind::Stored, &MessageResult::kind) == 0) {
    const Event& event = content.events.front();
    note_discard(id, results.front().why,
                 fmt::format("{} of {}", event.is_launch ? "the launch" : name_of(event.notice.kind), event.instance));
  }
  if (services_.effects.permit("delete messages from the queue")) {
    // If it fails, the message comes back, and is by then a duplicate.
    static_cast<void>(co_await deletions_.ask(held_.at(id).receipt));
  } else {
    undeleted_.insert(id);
  }
}

// A result stays TryAgain if its event's task throws.
Task<> Consumer::process(const Content& content, Intake::WaitLimit timeout, std::vector<MessageResult>& results,
                         std::size_t index) {
  try {
    results[index] = co_await intake_.process(content.events[index], timeout);
  } catch (const std::exception& failure) {
    services_.loop.on_task_failure("a message", failure);
  }
}

void Consumer::note_discard(const std::string& id, Discard why, const std::string& about) {
  services_.client.metrics().add(metric::messages_discarded, {discard_names.at(std::to_underlying(why))});
  const bool is_a_fault = why == Discard::Unreadable || why == Discard::Unknown;
  const Fields fields = {{"why", std::string(discard_names.at(std::to_underlying(why)))},
                         {"about", about},
                         {"message_id", id},
                         {"count", std::to_string(++discarded_[why])}};
  if (services_.effects.permit("discard a message", fields)) {
    services_.log.write(is_a_fault ? Level::Warning : Level::Info, "Discarding a message", fields);
  }
}

}  // namespace lifeboat::queue
