#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/task_group.hpp"

namespace lifeboat {

// Turns many questions into few requests. Nobody waits for a batch to fill: each request takes whatever has piled up
// while the ones before it were under way.
template <class Question, class Answer>
class Batcher : Pinned {
 public:
  // Gives one answer for each question, in order.
  using Send = std::function<Task<std::vector<Answer>>(std::vector<Question>)>;

  Batcher(Loop& loop, std::size_t batch_size, std::size_t most_in_flight, Send send)
      : loop_(loop), batch_size_(batch_size), most_in_flight_(most_in_flight), send_(std::move(send)), tasks_(loop) {}

  Task<Answer> ask(Question question) {
    const auto entry = std::make_shared<Entry>(std::move(question), loop_);
    waiting_.push_back(entry);
    if (tasks_.size() < most_in_flight_) {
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
      std::vector<std::shared_ptr<Entry>> batch;
      std::vector<Question> questions;
      for (; !waiting_.empty() && batch.size() < batch_size_; waiting_.pop_front()) {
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
  std::size_t batch_size_;
  std::size_t most_in_flight_;
  Send send_;
  std::deque<std::weak_ptr<Entry>> waiting_;
  TaskGroup tasks_;
};

}  // namespace lifeboat
