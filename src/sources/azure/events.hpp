#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/policy.hpp"
#include "sources/metadata/source.hpp"

// What Azure's Scheduled Events mean for one VM.
namespace lifeboat::azure {

constexpr std::string_view notice_source = "azure-metadata/events";
constexpr std::size_t max_events = 16;

struct Schedule {
  metadata::Reading reading;
  // The events that have yet to start and concern no other VM, since an acknowledgement starts an event for all.
  std::vector<std::string> ours_alone;
};

Schedule read_events(std::string_view body, std::string_view vm_name, const EvacuatorPolicy& policy, Time now);

// Whether the Node says that it has been drained for that event.
bool is_drained_for(const Node& node, std::string_view event_id);

}  // namespace lifeboat::azure
