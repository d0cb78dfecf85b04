#include "runtime/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace lifeboat {
namespace {

constexpr auto bounds = std::to_array<double>({0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600});

std::string line(const Metric& family, std::string_view suffix, std::string_view labels, double value) {
  return fmt::format("{}{}{} {}\n", family.name, suffix, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
}

std::string text_of(const Metric& metric, Metrics::Values labels) {
  std::vector<std::string> pairs;
  const auto names = split(metric.labels, ',');
  for (const std::string_view value : labels) {
    std::string plain(value);
    std::ranges::replace_if(plain, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
    pairs.push_back(fmt::format("{}=\"{}\"", names.at(pairs.size()), plain));
  }
  return join(pairs, ",");
}

}  // namespace

Metrics::Metrics() {
  // From zero, so that the first increase shows in a rate.
  for (const Metric* each : {&metric::pods_evicted, &metric::pods_forced, &metric::pods_lost, &metric::pods_blocked,
                             &metric::task_failures}) {
    add(*each, {}, 0);
  }
}

Metrics::Series& Metrics::series_of(const Metric& metric, Values labels) {
  Family& family = families_[metric.name];
  family.metric = &metric;
  return family.by_labels[text_of(metric, labels)];
}

bool Metrics::has_room(const Metric& metric, Values labels) const {
  constexpr std::size_t max_series = 200;
  const auto family = families_.find(metric.name);
  return family == families_.end() || family->second.by_labels.size() < max_series ||
         family->second.by_labels.contains(text_of(metric, labels));
}

void Metrics::add(const Metric& metric, Values labels, double amount) { series_of(metric, labels).sum += amount; }

void Metrics::observe(const Metric& metric, Values labels, Duration duration) {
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
  for (const auto& [name, all] : families_) {
    const Metric& family = *all.metric;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help, family.type);
    for (const auto& [labels, series] : all.by_labels) {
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
