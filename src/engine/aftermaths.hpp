#pragma once

#include "engine/census_taker.hpp"

namespace lifeboat::engine {

// Follows settling where no evacuator does. A drain for a scale-in ends with its Node deleted, and that is just when
// the next must not start too soon.
class Aftermaths : Pinned {
 public:
  // It is told of each change, and last of one that has settled or timed out.
  using Listener = std::function<void(const Aftermath&)>;

  Aftermaths(const Services& services, Listener on_change)
      : services_(services), on_change_(std::move(on_change)), tasks_(services.loop) {}

  // A drain that had not finished has now.
  void add(Aftermath aftermath);
  // Whether another node waits, so that those count that are not followed by themselves.
  void set_awaited(bool is_awaited) { is_awaited_ = is_awaited; }
  [[nodiscard]] std::vector<Aftermath> all() const;

 private:
  struct Entry {
    Aftermath aftermath;
    std::unique_ptr<CensusTaker> counter;
  };

  Task<> follow();
  bool is_over_after_look(Entry& entry);

  const Services& services_;
  Listener on_change_;
  bool is_awaited_ = false;
  std::map<std::string, Entry> entries_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
