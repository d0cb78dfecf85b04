#pragma once

#include <map>
#include <set>

#include "core/maintenance/maintenance.hpp"
#include "core/model/hold.hpp"
#include "net/network.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::maintenance {

struct Prometheus {
  std::shared_ptr<net::HttpClient> http;  // Null without --prometheus-url.
  std::string user_info;
  std::string token_file;
};

// Why the reply to an instant query holds a node back. Only a plain "no series" does not.
std::optional<std::string> objection_in(const Result<net::Response>& reply);

// Asks Prometheus each Maintenance's holdWhile, while a node of that could start.
class HoldWhileQueries : NonCopyable {
 public:
  HoldWhileQueries(Loop& loop, Prometheus prometheus, std::function<void()> on_answer)
      : loop_(loop), prometheus_(std::move(prometheus)), on_answer_(std::move(on_answer)), tasks_(loop) {}

  // By UID, those whose last answer was no.
  [[nodiscard]] std::map<std::string, Hold> holds() const;
  // Whether the answer is yes, and is of just now. If it is not that fresh, it is asked for.
  bool is_open(const Maintenance& maintenance);
  void keep_only(const std::set<std::string>& uids);

 private:
  struct Entry {
    std::optional<Hold> hold;
    std::optional<Instant> answered;
    std::int64_t generation = 0;
    bool is_asking = false;
  };

  Task<> ask(std::string uid, std::vector<std::string> queries);

  Loop& loop_;
  Prometheus prometheus_;
  std::function<void()> on_answer_;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::maintenance
