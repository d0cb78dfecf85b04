#pragma once

#include <string>
#include <string_view>

#include "net/network.hpp"
#include "runtime/log.hpp"
#include "runtime/metrics.hpp"
#include "runtime/task_group.hpp"

// Whoever reads the log can stop doing so, as a container runtime does when its disk is full. A write would then block
// the one thread, and with it every drain.
namespace lifeboat::report {

// Keeps what the reader has not taken yet, up to a bound, and says how many lines it has had to drop.
class Console : NonCopyable {
 public:
  Console(Loop& loop, Level threshold, bool as_json);
  ~Console();

  // JSON goes to standard error. Text does too from warnings up, and otherwise to standard output.
  Log log();

 private:
  struct Stream {
    int descriptor;
    std::string unsent;
    std::size_t dropped = 0;
  };

  void write(Level level, std::string_view message, const Fields& fields);
  static bool flush(Stream& stream, Duration timeout);
  Task<> flush_when_possible();

  Loop& loop_;
  Level threshold_;
  bool as_json_;
  Stream output_;
  Stream errors_;
  TaskGroup tasks_{loop_};
};

// Each gives one whole line, whatever the message and the fields hold.
std::string text_line(Time time, Level level, std::string_view message, const Fields& fields);
std::string json_line(Time time, Level level, std::string_view message, const Fields& fields);

// The liveness path always answers 200, since a restart mends nothing that a probe could see. /readyz answers 503,
// with the cause, unless `readiness` holds. /metrics is there if there are `metrics`.
net::Response answer_probe(const net::Request& request, std::string_view liveness_path, const Result<>& readiness,
                           const Metrics* metrics);

}  // namespace lifeboat::report
