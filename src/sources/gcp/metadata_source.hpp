#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/policy.hpp"
#include "net/network.hpp"
#include "runtime/task_group.hpp"
#include "sources/metadata/source.hpp"

namespace lifeboat::gcp {

// A value of a metadata key that is a notice. Compute Engine gives neither ids nor times.
struct Warning {
  std::string_view value;
  std::string_view source;
  NoticeKind kind;
  std::string_view description;
  Duration time_left;
  bool harmless;
  std::optional<Duration> least_time_left;  // Where that may be less.
  std::optional<Seconds> shutdown_time;     // How long the VM has once its shutdown has begun.
};

// Follows preemption, host maintenance and graceful shutdown, each key by a long poll of its own.
class MetadataSource final : public metadata::Source {
 public:
  MetadataSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, const EvacuatorPolicy& policy,
                 Outputs outputs);

 private:
  struct Key {
    std::string_view quiet_value;
    std::vector<Warning> warnings;
    std::string etag = "0";
    std::string value;
  };

  Task<> follow(Item& item, Key key);
  Task<Result<>> await_change(const Item& item, Key& key);
  using Read = metadata::Reading (*)(std::string_view, Time);
  Task<> follow_document(Item& item, std::string source, Read read);
  Task<metadata::Reading> reading_of(const net::Response& response, Read read);
  void shorten_preemption();
  Task<Result<net::Response>> get(std::string_view path, std::string_view etag, std::string_view more = "");

  std::shared_ptr<net::HttpClient> http_;
  std::optional<Listing> preemption_;  // While the VM is being preempted.
  bool has_shutdown_begun_ = false;
  TaskGroup tasks_;
};

// What the JSON keys of Compute Engine's metadata mean. Google's own samples spell their fields in several ways, so all
// of those are read. Each function takes the body of a 200 reply.
metadata::Reading read_upcoming_maintenance(std::string_view body, Time now);
metadata::Reading read_shutdown_details(std::string_view body, Time now);

}  // namespace lifeboat::gcp
