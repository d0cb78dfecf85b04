#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kube/client.hpp"
#include "kube/lease.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::kube {

// Competes for a Lease for as long as it exists. Losing it is not fatal: the replica stands by again.
class Election : NonCopyable {
 public:
  struct Options {
    std::string namespace_name;
    std::string lease_name;
    std::string identity;
    std::pair<std::string, std::string> label;  // By which others can find the Lease.
    std::string successor_annotation;           // The annotation by which a replica asks for the Lease.
  };
  struct Replica {
    std::function<void()> start_leading;
    std::function<void()> stop_leading;
    std::function<bool()> is_leaving;  // Whether this replica's own node is being drained.
  };

  Election(Client& client, const Log& log, Options options, Replica replica);

  // By the clock, so it is right even before the loop has got round to stop_leading.
  [[nodiscard]] bool may_act() const { return client_.loop().now() < leads_until_; }
  [[nodiscard]] Result<> health() const { return health_; }
  // Unlike health(), not before the first try.
  [[nodiscard]] bool is_failing() const { return has_tried_ && !health_; }
  // For a leader that took over a Lease that had run out: when that was last renewed.
  [[nodiscard]] std::optional<Time> abandoned_since() const { return abandoned_since_; }
  // is_leaving has changed.
  void wake() { woken_.notify(); }
  // Stops leading for good, and frees the Lease so that the next leader need not wait for it to run out.
  Task<> resign();

 private:
  Task<> campaign();
  Task<> expire();
  Task<ApiResult<Duration>> make_move();
  Task<ApiResult<json::value>> send(Call call);
  Task<ApiResult<>> read();
  Task<ApiResult<>> write(LeaseRecord record);
  Task<ApiResult<>> release();
  void observe(json::value document);
  void step_down(std::string_view why);

  Client& client_;
  Log log_;
  Options options_;
  Replica replica_;
  json::value document_;  // As last read. Null if there is no Lease.
  bool document_is_fresh_ = false;
  LeaseRecord record_;
  Instant unchanged_since_;
  Duration round_trip_{};  // The longest of late.
  unsigned timeouts_ = 0;  // In a row.
  bool leading_ = false;
  bool has_tried_ = false;
  std::optional<Time> abandoned_since_;
  Instant leads_until_;
  Result<> health_ = fail("the Lease has not been read yet");
  FailureLog failures_{client_.loop(), log_, "take part in the leader election"};
  Signal renewed_{client_.loop()};
  Signal woken_{client_.loop()};
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::kube
