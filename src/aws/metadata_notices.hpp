#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/listing.hpp"
#include "core/result.hpp"

// What the items of EC2 instance metadata mean. Each function takes the body of a 200 reply.
namespace lifeboat::aws {

constexpr std::size_t max_scheduled_events = 16;

struct Reading {
  Listing listing;
  // Some or all of the reply made no sense. What did make sense still counts, but what is missing proves nothing.
  std::optional<Error> problem;
};

Reading read_spot(std::string_view body, Time now);
Reading read_rebalance(std::string_view body, Time now);
Reading read_maintenance(std::string_view body, Time now);
Reading read_lifecycle_state(std::string_view body, Time now);

}  // namespace lifeboat::aws
