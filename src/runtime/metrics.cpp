#include "runtime/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

struct Family {
  std::string_view name;
  std::string_view type;
  std::string_view labels;
  std::string_view help;
};

// In the order of Metric.
constexpr auto families = std::to_array<Family>({
    {"lifeboat_notices_total", "counter", "kind",
     "Notices that this process has recorded, or was the first to act on."},
    {"lifeboat_notice_delivery_seconds", "histogram", "kind",
     "From the cloud's event to its notice, where the event has a time."},
    {"lifeboat_cordon_seconds", "histogram", "kind",
     "From a notice to the cordon, any lead time and wait for a turn included."},
    {"lifeboat_drain_seconds", "histogram", "kind", "From the start of a drain to its finish."},
    {"lifeboat_pods_evicted_total", "counter", "", "Evictions that were accepted."},
    {"lifeboat_pods_forced_total", "counter", "", "Pods that were deleted at their last safe moment."},
    {"lifeboat_pods_lost_total", "counter", "", "Pods that were still on a node at its deadline."},
    {"lifeboat_pods_blocked", "gauge", "", "Pods that hold a drain up now."},
    {"lifeboat_events_total", "counter", "reason", "Kubernetes Events, whether or not they are posted."},
    {"lifeboat_repair_holds_total", "counter", "reason", "Times that a brake has begun to hold a node's repair."},
    {"lifeboat_messages_discarded_total", "counter", "why", "Messages from the queue that led to no notice."},
    {"lifeboat_source_errors_total", "counter", "source", "Failed reads of a source of notices."},
    {"lifeboat_api_requests_total", "counter", "api,code",
     "Requests to Kubernetes and AWS, by status. 0 means no answer."},
    {"lifeboat_leader", "gauge", "", "1 while this process is the controller that acts."},
    {"actions_total", "counter", "node_action,node_status,otel_scope_name,otel_scope_version", "Actions on nodes."},
    {"events_error_total", "counter", "event_error_where,otel_scope_name,otel_scope_version",
     "Failed reads of a source of notices."},
    {"nth_tagged_instances", "gauge", "", "Instances with the managed tag."},
    {"nth_tagged_nodes", "gauge", "", "Nodes whose instance has the managed tag."},
});

constexpr auto bounds = std::to_array<double>({0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600});

const Family& family_of(Metric metric) { return families.at(std::to_underlying(metric)); }

std::string line(const Family& family, std::string_view suffix, std::string_view labels, double value) {
  return fmt::format("{}{}{} {}\n", family.name, suffix, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
}

}  // namespace

Metrics::Metrics() {
  // From zero, so that the first increase shows in a rate.
  for (std::size_t index = 0; index < families.size(); ++index) {
    if (families.at(index).labels.empty() && static_cast<Metric>(index) < Metric::Leader) {
      add(static_cast<Metric>(index), {}, 0);
    }
  }
}

Metrics::Series& Metrics::series_of(Metric metric, Values labels) {
  std::vector<std::string> pairs;
  const auto names = split(family_of(metric).labels, ',');
  for (const std::string_view value : labels) {
    pairs.push_back(fmt::format("{}=\"{}\"", names.at(pairs.size()), value));
  }
  return series_[metric][join(pairs, ",")];
}

void Metrics::add(Metric metric, Values labels, double amount) { series_of(metric, labels).sum += amount; }

void Metrics::observe(Metric metric, Values labels, Duration duration) {
  const double seconds = static_cast<double>(std::max(duration, 0ms).count()) / 1000;
  Series& series = series_of(metric, labels);
  series.sum += seconds;
  series.buckets.resize(bounds.size() + 1);
  for (std::size_t index = 0; index < series.buckets.size(); ++index) {
    series.buckets[index] += index == bounds.size() || seconds <= bounds.at(index) ? 1 : 0;
  }
}

std::string Metrics::render() const {
  std::string text;
  for (const auto& [metric, all] : series_) {
    const Family& family = family_of(metric);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help, family.type);
    for (const auto& [labels, series] : all) {
      for (std::size_t index = 0; index < series.buckets.size(); ++index) {
        const std::string bound = index < bounds.size() ? fmt::format("{}", bounds.at(index)) : "+Inf";
        text += line(family, "_bucket", fmt::format("{},le=\"{}\"", labels, bound),
                     static_cast<double>(series.buckets[index]));
      }
      text += line(family, series.buckets.empty() ? "" : "_sum", labels, series.sum);
      text += series.buckets.empty() ? "" : line(family, "_count", labels, static_cast<double>(series.buckets.back()));
    }
  }
  return text;
}

}  // namespace lifeboat
