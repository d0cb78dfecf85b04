#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "core/base/kube_event.hpp"
#include "core/base/result.hpp"
#include "core/notices/listing.hpp"
#include "runtime/log.hpp"

// A metadata service can fail or answer nonsense, and neither may end a notice or pass unnoticed. All three clouds
// share that.
namespace lifeboat::metadata {

// What a reply from a metadata service says.
struct Reading {
  Listing listing;
  // Some or all of the reply made no sense. What did make sense still counts, but what is missing proves nothing.
  std::optional<Error> problem;
  bool proves_nothing = false;      // Nor does a reply that is in order, but does not say.
  bool has_shutdown_begun = false;  // The machine's operating system has been told to stop.
};

inline Reading garbage(std::string_view what) { return {.problem = Error{fmt::format("the reply {}", what)}}; }

// One cloud's metadata service, as a source of notices for as long as it exists.
class Source : NonCopyable {
 public:
  struct Outputs {
    std::function<void(Listing)> on_listing;
    std::function<void(std::string_view path)> on_failure;
    // An item has been unreadable for a while.
    std::function<void(const KubeEvent&)> on_unreadable;
    // The clock by which the notices will be judged. A cloud that gives no time has its deadline counted from this.
    std::function<Time()> now;
  };

  virtual ~Source() = default;

  // Whether a notice would be seen now.
  [[nodiscard]] Result<> health() const;

 protected:
  // One thing that is asked for again and again.
  struct Item {
    std::string path;
    FailureLog failures;
    bool is_optional = false;
    bool was_read = false;
    std::optional<Instant> failing_since;
    bool is_unreadable = false;
    std::vector<std::string> ids;
    Instant ids_unchanged_since;
  };

  Source(Loop& loop, Log log, Outputs outputs) : loop_(loop), log_(std::move(log)), outputs_(std::move(outputs)) {}

  [[nodiscard]] Loop& loop() const { return loop_; }
  [[nodiscard]] Time now() const { return outputs_.now(); }
  [[nodiscard]] const Log& log() const { return log_; }
  Item& add_item(const std::string& path);
  // For one that not every machine has. Its failures are reported, and do not make the source unhealthy.
  Item& add_optional_item(const std::string& path);
  // For a polled list. What it lacks ends only once several polls have agreed on that.
  Result<> publish_polled(Item& item, Reading reading);
  void publish(Listing listing) const { outputs_.on_listing(std::move(listing)); }
  void note_outcome(Item& item, const Result<>& outcome);

 private:
  Loop& loop_;
  Log log_;
  Outputs outputs_;
  std::list<Item> items_;
};

}  // namespace lifeboat::metadata
