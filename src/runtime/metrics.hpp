#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

namespace lifeboat {

// Each has a row in metrics.cpp, with its name and its labels.
enum class Metric : std::uint8_t {
  Notices,
  DeliverySeconds,
  CordonSeconds,
  DrainSeconds,
  PodsEvicted,
  PodsForced,
  PodsLost,
  PodsBlocked,
  Events,
  RepairHolds,
  MessagesDiscarded,
  SourceErrors,
  ApiRequests,
  Leader,
  // aws-node-termination-handler's, under its names.
  NthActions,
  NthErrors,
  NthTaggedInstances,
  NthTaggedNodes,
};

constexpr std::string_view nth_scope = "aws.node.termination.handler";

// Label values come from the code's own words, and never name a node or an event.
class Metrics {
 public:
  using Values = std::initializer_list<std::string_view>;

  Metrics();

  void add(Metric metric, Values labels = {}, double amount = 1);
  void set(Metric metric, double value) { series_of(metric, {}).sum = value; }
  void observe(Metric metric, Values labels, Duration duration);
  // In Prometheus's text format.
  [[nodiscard]] std::string render() const;

 private:
  struct Series {
    double sum = 0;
    std::vector<std::uint64_t> buckets;  // For a histogram. Each counts what is up to its bound, and the last all.
  };

  Series& series_of(Metric metric, Values labels);

  std::map<Metric, std::map<std::string, Series>> series_;
};

}  // namespace lifeboat
