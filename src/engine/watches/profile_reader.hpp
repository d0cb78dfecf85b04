#pragma once

#include "core/admission/order.hpp"
#include "engine/services.hpp"

// Looks at the pods of the nodes that wait, for the order in which they go. It lists them when a node is about to be
// chosen, and does not watch: an order that is a little out of date costs time, and harms nothing.
namespace lifeboat::engine {

class ProfileReader : NonCopyable {
 public:
  ProfileReader(const Services& services, std::function<void()> on_read)
      : services_(services), on_read_(std::move(on_read)), tasks_(services.loop) {}

  // Whether one of these nodes may be chosen now. If not, their pods are being listed, which is waited for only
  // briefly.
  bool is_ready_for(const std::vector<std::string>& node_names, RequeueClock& clock);
  [[nodiscard]] const NodeProfile* find(const std::string& node_name) const { return find_value(profiles_, node_name); }

 private:
  Task<> read(std::set<std::string> node_names);
  Task<kube::ApiResult<NodeProfiles>> list(std::set<std::string> node_names);

  const Services& services_;
  std::function<void()> on_read_;
  NodeProfiles profiles_;
  std::set<std::string> asked_;
  Instant began_;
  Instant expires_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::engine
