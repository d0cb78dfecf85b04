#pragma once

#include "sources/metadata/source.hpp"

// What the JSON keys of Compute Engine's metadata mean. Google's own samples spell their fields in several ways, so all
// of those are read. Each function takes the body of a 200 reply.
namespace lifeboat::gcp {

metadata::Reading read_upcoming_maintenance(std::string_view body, Time now);
metadata::Reading read_shutdown_details(std::string_view body, Time now);

}  // namespace lifeboat::gcp
