#pragma once

#include <memory>
#include <string>

#include "clouds/aws/metadata_client.hpp"
#include "core/model/policy.hpp"
#include "sources/aws/metadata_notices.hpp"

namespace lifeboat::aws {

// Polls the notice items of EC2 instance metadata, each at its own pace, so that one that fails delays no other.
class MetadataSource final : public metadata::Source {
 public:
  MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const EvacuatorPolicy& policy,
                 Outputs outputs);

 private:
  using Read = std::function<Reading(std::string_view, Time)>;

  Task<> poll_forever(Item& item, std::string source, Duration interval, Read read);

  MetadataClient client_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::aws
