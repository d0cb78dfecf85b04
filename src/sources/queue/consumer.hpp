#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "clouds/aws/sqs.hpp"
#include "sources/queue/intake.hpp"

namespace lifeboat::queue {

// Queue mode: turns the queue's messages into notices for as long as it exists. Each message has a task of its own, so
// none holds up another, and is deleted only once all that it says is stored or discarded.
class Consumer : NonCopyable {
 public:
  // `store_name` is of the ConfigMap of open hooks, in this process's namespace.
  Consumer(aws::Client& aws, engine::Fleet& fleet, const Log& log, const Settings& settings,
           const std::string& store_name);

  // Whether a message would be seen now.
  [[nodiscard]] Result<> health() const;

 private:
  struct Held {
    std::string receipt;  // The latest: an older one may delete nothing.
    std::size_t events = 1;
  };

  Task<> poll(bool only_for_backlog);
  void take(const aws::Message& message);
  void add_closures(Content& content) const;
  Task<> handle(std::string id, Content content, Intake::WaitLimit timeout);
  Task<> process(const Content& content, Intake::WaitLimit timeout, std::vector<Intake::MessageResult>& results,
                 std::size_t index);
  void note_discard(const std::string& id, Discard why, const std::string& about);

  Instances instances_;
  Services services_;
  Hooks hooks_;
  Intake intake_;
  Batcher<std::string, aws::Answer<>> deletions_;
  std::map<std::string, Held> held_;
  std::size_t events_held_ = 0;
  Recent finished_;
  Recent undeleted_;  // Finished messages that could not be deleted, and so keep coming.
  std::map<Discard, std::size_t> discarded_;
  std::optional<Instant> failing_since_;
  std::string failure_;
  Signal room_made_;
  Signal backlog_seen_;
  TaskGroup messages_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::queue
