#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "kube/client.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"
#include "sources/queue/messages.hpp"

namespace lifeboat::queue {

// The open hooks, in a ConfigMap. A notice goes when its Node does, and a launch hook has no Node yet, so without this
// a change of leader at the wrong moment would lose the hook. docs/notices.md describes the format.
class HookStore : NonCopyable {
 public:
  struct Outputs {
    std::function<void(const Event&)> on_found;         // An entry that an earlier leader left.
    std::function<void(const std::string&)> on_stored;  // For this instance, an entry is stored or cannot be.
  };

  HookStore(kube::Client& client, const Log& log, const std::string& namespace_name, std::string name, Outputs outputs);

  static std::string key_of(const Event& event);
  // Both take effect in the background, and keep trying.
  void add(const Event& event);
  void remove(const Event& event);
  [[nodiscard]] bool has(const Event& event) const { return stored_.contains(key_of(event)); }
  // The last write failed, so waiting for one may be in vain.
  [[nodiscard]] bool is_unavailable() const { return unavailable_; }

 private:
  Task<> run();
  Task<kube::ApiResult<>> load();
  Task<kube::ApiResult<>> flush();

  kube::Client& client_;
  Log log_;
  std::string collection_;
  std::string name_;
  Outputs outputs_;
  std::set<std::string> stored_;
  std::map<std::string, std::optional<Event>> unsaved_;  // Empty for a removal.
  bool unavailable_ = false;
  FailureLog failures_{client_.loop(), log_, "keep the list of open hooks"};
  Signal changed_{client_.loop()};
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::queue
