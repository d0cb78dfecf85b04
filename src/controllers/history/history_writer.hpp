#pragma once

#include <map>
#include <set>
#include <string>

#include "controllers/history/history_watch.hpp"
#include "engine/fleet.hpp"
#include "kube/discovery.hpp"

// The leader's side of the history. An Evacuation is made when its drain has a result, since the Node may go while no
// controller runs, and is completed when the node goes or comes back. Its name is its identity, so a write that is
// repeated after a crash makes no second one. There is one request at a time, behind all others.
namespace lifeboat::controllers {

class HistoryWriter : NonCopyable {
 public:
  HistoryWriter(engine::Fleet& fleet, HistoryWatch& watch, const Log& log, Duration retention);
  ~HistoryWriter() { watch_.set_reader(std::nullopt); }

 private:
  struct Entry {
    Time latest;
    std::size_t digest = 0;
    // Only while it is not known how it ends.
    std::string node;
    std::string node_uid;
  };

  void follow_discovery(bool is_served);
  Task<> run();
  Task<kube::ApiResult<>> read_stored();
  Task<kube::ApiResult<>> write_one();
  Task<kube::ApiResult<>> write(Evacuation evacuation);
  Task<kube::ApiResult<>> end_orphan(std::string name);
  Task<kube::ApiResult<>> remove_oldest();
  void note_stored(const Evacuation& evacuation);
  void forget(const std::string& name);
  [[nodiscard]] bool has_surplus() const;
  [[nodiscard]] bool has_expired(Time latest) const { return latest + retention_ <= client_.now(); }

  engine::Fleet& fleet_;
  kube::Client& client_;
  HistoryWatch& watch_;
  Duration retention_;
  std::map<std::string, Entry> stored_;
  std::set<std::pair<Time, std::string>> by_age_;
  std::vector<std::string> left_open_;  // By an earlier leader.
  FailureLog failures_;
  Signal has_news_{client_.loop()};
  TaskGroup tasks_{client_.loop()};
  kube::Discovery discovery_;
};

}  // namespace lifeboat::controllers
