#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

// Prometheus metrics. Their labels are bounded, so that a cluster's churn cannot grow the process.
namespace lifeboat {

struct Metric {
  std::string_view name;
  std::string_view type;
  std::string_view labels;  // Their names, with commas between.
  std::string_view help;
};

namespace metric {
inline constexpr Metric notices{"lifeboat_notices_total", "counter", "kind",
                                "Notices that this process has recorded, or was the first to act on."};
inline constexpr Metric delivery_seconds{"lifeboat_notice_delivery_seconds", "histogram", "kind",
                                         "From the cloud's event to its notice, where the event has a time."};
inline constexpr Metric cordon_seconds{"lifeboat_cordon_seconds", "histogram", "kind",
                                       "From a notice to the cordon, any lead time and wait for a turn included."};
inline constexpr Metric drain_seconds{"lifeboat_drain_seconds", "histogram", "kind",
                                      "From the start of a drain to its finish."};
inline constexpr Metric pods_evicted{"lifeboat_pods_evicted_total", "counter", "", "Evictions that were accepted."};
inline constexpr Metric pods_forced{"lifeboat_pods_forced_total", "counter", "",
                                    "Pods that were deleted at their last safe moment."};
inline constexpr Metric pods_lost{"lifeboat_pods_lost_total", "counter", "",
                                  "Pods that were still on a node at its deadline."};
inline constexpr Metric pods_hurt{"lifeboat_pods_hurt_total", "counter", "pod_namespace,workload,harm",
                                  "Pods that a drain has hurt. Past 200 series, further workloads are \"other\"."};
inline constexpr Metric pods_blocked{"lifeboat_pods_blocked", "gauge", "", "Pods that hold a drain up now."};
inline constexpr Metric events{"lifeboat_events_total", "counter", "reason",
                               "Kubernetes Events, whether or not they are posted."};
inline constexpr Metric repair_holds{"lifeboat_repair_holds_total", "counter", "reason",
                                     "Times that a brake has begun to hold a node's repair."};
inline constexpr Metric maintenance_nodes{"lifeboat_maintenance_nodes", "gauge", "state",
                                          "The nodes of the Maintenances that are not complete."};
inline constexpr Metric maintenances_halted{"lifeboat_maintenances_halted", "gauge", "",
                                            "Maintenances that have halted on a failure."};
inline constexpr Metric maintenances_stalled{"lifeboat_maintenances_stalled", "gauge", "",
                                             "Maintenances that should be moving, and have not for an hour."};
inline constexpr Metric maintenance_nodes_overdue{"lifeboat_maintenance_nodes_overdue", "gauge", "",
                                                  "Nodes on which a Maintenance's condition has held for a week."};
inline constexpr Metric repairs_out_of_steps{"lifeboat_repairs_out_of_steps", "gauge", "",
                                             "Nodes that are still unhealthy, and have no step left."};
inline constexpr Metric guard_reviews{"lifeboat_guard_reviews_total", "counter", "answer",
                                      "Evictions that this replica's guard has answered."};
inline constexpr Metric guard_holds{"lifeboat_guard_holds_total", "counter", "reason",
                                    "Pods whose eviction the guard has begun to hold."};
inline constexpr Metric guard_hold_seconds{"lifeboat_guard_hold_seconds", "histogram", "end",
                                           "How long the guard has held a pod, by why the hold ended."};
inline constexpr Metric messages_discarded{"lifeboat_messages_discarded_total", "counter", "why",
                                           "Messages from the queue that led to no notice."};
inline constexpr Metric source_errors{"lifeboat_source_errors_total", "counter", "source",
                                      "Failed reads of a source of notices."};
inline constexpr Metric api_requests{"lifeboat_api_requests_total", "counter", "api,code",
                                     "Requests to Kubernetes and AWS, by status. 0 means no answer."};
inline constexpr Metric leader{"lifeboat_leader", "gauge", "", "1 while this process is the controller that acts."};
inline constexpr Metric task_failures{"lifeboat_task_failures_total", "counter", "",
                                      "Tasks that ended in an exception, and were tried again."};
}  // namespace metric

// Label values come from the code's own words, and never name a node or an event. Any others must ask has_room().
class Metrics {
 public:
  using Values = std::initializer_list<std::string_view>;

  Metrics();

  void add(const Metric& metric, Values labels = {}, double amount = 1);
  void set(const Metric& metric, double value, Values labels = {}) { series_of(metric, labels).sum = value; }
  void observe(const Metric& metric, Values labels, Duration duration);
  // Whether that series is there, or the metric may have another.
  [[nodiscard]] bool has_room(const Metric& metric, Values labels) const;
  // In Prometheus's text format.
  [[nodiscard]] std::string render() const;

 private:
  struct Series {
    double sum = 0;
    std::vector<std::uint64_t> buckets;  // For a histogram. Each counts what is up to its bound, and the last all.
  };

  struct Family {
    const Metric* metric = nullptr;
    std::map<std::string, Series> by_labels;
  };

  Series& series_of(const Metric& metric, Values labels);

  std::map<std::string_view, Family> families_;
};

}  // namespace lifeboat
