#pragma once

#include <cstddef>
#include <string_view>

#include "sources/metadata/source.hpp"

// What the items of EC2 instance metadata mean. Each function takes the body of a 200 reply.
namespace lifeboat::aws {

constexpr std::size_t max_scheduled_events = 16;

using metadata::Reading;

Reading read_spot(std::string_view body, Time now);
Reading read_rebalance(std::string_view body, Time now);
Reading read_maintenance(std::string_view body, Time now);
// An instance that boots into a warm pool shows the same states as one that is scaled in to it, so this remembers
// whether it has seen the instance in service.
class LifecycleReader {
 public:
  Reading operator()(std::string_view body, Time now);

 private:
  bool was_in_service_ = false;
};

}  // namespace lifeboat::aws
