#pragma once

#include <optional>

#include "core/stages/plan.hpp"
#include "engine/node/node_context.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::engine {

// Writes a plan's Node, one request at a time. After each, the node is planned afresh, so a retry never sends stale
// intent.
class NodeWriter : NonCopyable {
 public:
  explicit NodeWriter(NodeContext& context);

  // In a storm, the node that is `due` first is written first.
  void write(const Node& stored, const Node& wanted, Time due);
  void write_through_status(const Node& stored, const Node& wanted);

  // The cordon and TerminationHandlerDraining come before the first eviction, but a write that fails or hangs must
  // not cost the drain. Ask once for each plan, before write().
  bool lets_evictions_go(const Node& stored, const Plan& plan);

  [[nodiscard]] bool is_busy() const { return busy_since_.has_value(); }
  [[nodiscard]] bool extra_marks_refused() const { return loop().now() < extras_refused_until_; }
  // What the API server says, once it has refused the marks or the annotations for some seconds.
  [[nodiscard]] std::string lasting_refusal() const;
  // When it has something to do, or to reconsider, without being woken.
  [[nodiscard]] std::optional<Instant> next_look() const;

 private:
  struct Channel {
    FailureLog failures;
    Backoff after_failure{200ms, 2s};
    Backoff after_refusal{500ms, 5s};
    Instant retry_at;
    bool failing = false;
    bool refused = false;
  };

  [[nodiscard]] Loop& loop() const { return context_.services.loop; }
  enum class Part : std::uint8_t { Marks, Conditions, Both };

  void write_whole(const Node& stored, const Node& wanted);
  [[nodiscard]] bool are_annotations_refused() const { return loop().now() < annotations_refused_until_; }
  bool start(Part part, std::optional<kube::Call> call, const Node& stored, const Node& wanted);
  Task<> send(Part part, kube::Call call, Node stored, Node wanted);
  void note_success(Part part, const Node& stored, const Node& wanted);
  void note_failure(Part part, const kube::ApiError& error, const Node& stored, const Node& wanted);
  void note_refusal(const kube::ApiError& error);
  void back_off(Channel& channel, const kube::ApiError& error);
  [[nodiscard]] bool is_lasting_refusal(const kube::ApiError& error) const;
  bool is_spinning();
  [[nodiscard]] bool can_be_overtaken() const;
  [[nodiscard]] Instant end_of_wait(Duration time_left) const;

  NodeContext& context_;
  Channel marks_;
  Channel conditions_;
  Time due_ = Time::max();
  std::optional<Instant> busy_since_;
  kube::Purpose purpose_ = kube::Purpose::Status;
  std::optional<kube::RequestQueue::Turn> turn_;
  Instant wait_ends_;
  std::optional<Instant> count_is_due_;
  bool just_failed_ = false;
  // After a write of both has failed, they go apart: until the marks are through, or for a while if it was refused.
  bool keeps_parts_apart_ = false;
  Instant both_refused_until_;
  Instant extras_refused_until_;
  Instant annotations_refused_until_;
  Instant server_may_be_starting_until_;
  std::string refusal_;
  Instant refused_since_;
  Instant last_refused_;
  Instant burst_started_;
  int writes_in_burst_ = 0;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
