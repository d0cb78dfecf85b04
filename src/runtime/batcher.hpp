#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "core/base/find.hpp"
#include "runtime/task_group.hpp"

// AWS throttles by the call and takes many items in one, while callers are simplest if each asks about one.
namespace lifeboat {

struct BatchLimits {
  std::size_t size = 1;
  std::size_t in_flight = 1;
  Duration linger{};  // How long a batch that is not full waits for more.
};

// Turns many questions into few requests: each takes whatever has piled up while the ones before it were under way.
template <class Question, class Answer>
class Batcher : NonCopyable {
 public:
  // Gives one answer for each question, in order.
  using Send = std::function<Task<std::vector<Answer>>(std::vector<Question>)>;

  Batcher(Loop& loop, BatchLimits limits, Send send)
      : loop_(loop), limits_(limits), send_(std::move(send)), tasks_(loop) {}

  Task<Answer> ask(Question question) {
    const auto entry = std::make_shared<Entry>(std::move(question), loop_);
    waiting_.push_back(entry);
    if (tasks_.size() < limits_.in_flight) {
      tasks_.spawn(send_waiting());
    }
    while (!entry->answer) {
      co_await entry->answered.wait();
    }
    co_return std::move(*entry->answer);
  }

 private:
  struct Entry {
    Entry(Question asked, Loop& loop) : question(std::move(asked)), answered(loop) {}

    Question question;
    std::optional<Answer> answer;
    Signal answered;
  };

  Task<> send_waiting() {
    while (!waiting_.empty()) {
      if (waiting_.size() < limits_.size) {
        co_await loop_.sleep(limits_.linger);
      }
      std::vector<std::shared_ptr<Entry>> batch;
      std::vector<Question> questions;
      for (; !waiting_.empty() && batch.size() < limits_.size; waiting_.pop_front()) {
        if (auto entry = waiting_.front().lock()) {
          questions.push_back(entry->question);
          batch.push_back(std::move(entry));
        }
      }
      if (batch.empty()) {
        break;
      }
      std::vector<Answer> answers = co_await send_(std::move(questions));
      for (std::size_t index = 0; index < batch.size(); ++index) {
        batch[index]->answer.emplace(std::move(answers.at(index)));
        batch[index]->answered.notify();
      }
    }
  }

  Loop& loop_;
  BatchLimits limits_;
  Send send_;
  std::deque<std::weak_ptr<Entry>> waiting_;
  TaskGroup tasks_;
};

// A Batcher's `send` for an API that takes one question at a time: equal questions share one request.
template <class Answer>
Task<std::vector<Answer>> ask_each_once(std::function<Task<Answer>(std::string)> ask,
                                        std::vector<std::string> questions) {
  std::map<std::string, Answer> known;
  for (const std::string& question : std::set(questions.begin(), questions.end())) {
    known.emplace(question, co_await ask(question));
  }
  co_return collect(questions, [&](const std::string& question) { return known.at(question); });
}

}  // namespace lifeboat
