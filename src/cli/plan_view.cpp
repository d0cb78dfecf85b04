#include "cli/plan_view.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"

namespace lifeboat::cli {
namespace {

// In the order of PodFate::End.
constexpr std::array<std::string_view, 5> end_names = {"stays", "evicted", "replaced first", "deleted", "blocked"};
constexpr std::array<std::string_view, 5> end_keys = {"Stays", "Evicted", "ReplacedFirst", "Deleted", "Blocked"};

std::string notice_in_words(const PlanReport& report) {
  return report.notice ? brief(*report.notice) + " of notice" : "no deadline";
}

std::string why_it_stays(const Pod& pod) {
  if (pod.mirror) {
    return "a static pod";
  }
  return pod.from_daemon_set ? "a DaemonSet's" : "it asks to be skipped";
}

std::vector<Span> row_of(const PodFate& fate, app::Format format) {
  const bool forced = fate.end == PodFate::End::Deleted || fate.end == PodFate::End::Stuck;
  const bool cut_short = fate.stopped_after && fate.grace < fate.pod->grace && !fate.pod->finished;
  std::vector<Span> row = {
      {fate.stopped_after ? brief(*fate.stopped_after) : "-"},
      {fate.pod->full_name()},
      {std::string(end_names.at(std::to_underlying(fate.end))), forced ? Style::Red : Style::Plain},
      {fate.stopped_after ? brief(fate.grace) : "-", cut_short ? Style::Yellow : Style::Plain}};
  if (format == app::Format::Wide) {
    row.push_back({std::to_string(fate.order)});
    row.push_back({workload_of(*fate.pod)});
    row.push_back({fate.end == PodFate::End::Stays ? why_it_stays(*fate.pod) : fate.why});
  }
  return row;
}

void add_timeline(Lines& lines, const Forecast& forecast, const PlanReport& report, app::Format format) {
  const auto staying = static_cast<std::size_t>(std::ranges::count(forecast.fates, PodFate::End::Stays, &PodFate::end));
  const std::string ending =
      forecast.drained_after ? "drained within " + brief(*forecast.drained_after + 999ms) : "not drained";
  std::string terms = notice_in_words(report);
  if (forecast.has_stored_terms) {
    terms = report.notice ? terms + " and its stored terms" : "its stored terms";
  }
  lines.push_back(prose(fmt::format("node/{}, with {}: {} to move, {}", forecast.node_name, terms,
                                    count_of(forecast.fates.size() - staying, "pod"), ending),
                        0, Style::Bold));
  std::vector<std::string> titles = {"AT", "POD", "FATE", "GRACE"};
  if (format == app::Format::Wide) {
    titles.insert(titles.end(), {"TIER", "WORKLOAD", "HELD UP BY"});
  }
  std::vector<std::vector<Span>> rows = {heading(titles)};
  for (const PodFate& fate : forecast.fates) {
    if (fate.end != PodFate::End::Stays || format == app::Format::Wide || !fate.pod->from_daemon_set) {
      rows.push_back(row_of(fate, format));
    }
  }
  if (rows.size() > 1) {
    std::ranges::move(table(rows), std::back_inserter(lines));
  }
  // Only these can hold a drain up without being a risk.
  for (const PodFate& fate : forecast.fates) {
    if (fate.end == PodFate::End::Stuck && !fate.refused_to_the_last && !fate.why.empty() &&
        format != app::Format::Wide) {
      lines.push_back(prose(fmt::format("{}: {}", fate.pod->full_name(), fate.why)));
    }
  }
  lines.emplace_back();
}

void add_risks(Lines& lines, const PlanReport& report, app::Format format) {
  const Risk* previous = nullptr;
  for (const Risk& risk : report.risks) {
    if (previous == nullptr || previous->namespace_name != risk.namespace_name || previous->workload != risk.workload) {
      lines.resize(lines.size() + (previous != nullptr ? 1 : 0));
      lines.push_back(prose(fmt::format("{} in {}", risk.workload, risk.namespace_name), 0, Style::Bold));
    }
    previous = &risk;
    const std::string extent =
        report.forecasts.size() > 1
            ? fmt::format(" ({} on {})", count_of(risk.pods.size(), "pod"), count_of(risk.nodes.size(), "node"))
            : "";
    lines.push_back(
        {.spans = {{"  "}, {risk.kind, Style::Yellow}, {fmt::format("{}: {}.", extent, risk.problem)}}, .hang = 4});
    lines.push_back({.spans = {{"    "}, {"Fix:", Style::Green}, {fmt::format(" {}.", risk.fix)}}, .hang = 4});
    if (format == app::Format::Wide) {
      lines.push_back(prose("Pods: " + join({risk.pods.begin(), risk.pods.end()}, ", "), 4));
    }
  }
  lines.resize(lines.size() + (previous != nullptr ? 1 : 0));
}

json::value seconds_json(std::optional<Duration> duration) {
  return duration ? json::value(std::chrono::round<Seconds>(*duration).count()) : nullptr;
}

}  // namespace

Lines plan_lines(const PlanReport& report, app::Format format, bool timelines) {
  Lines lines;
  std::size_t pods = 0;
  for (const Forecast& forecast : report.forecasts) {
    pods += forecast.fates.size();
    if (timelines) {
      add_timeline(lines, forecast, report, format);
    }
  }
  add_risks(lines, report, format);
  std::set<std::pair<std::string, std::string>> workloads;
  for (const Risk& risk : report.risks) {
    workloads.emplace(risk.namespace_name, risk.workload);
  }
  const std::string scope =
      timelines ? ""
                : fmt::format("{} with {}, each node with {}. ", count_of(report.forecasts.size(), "node"),
                              count_of(pods, "pod"), notice_in_words(report));
  const std::string found =
      workloads.empty() ? "No pod would be hurt." : count_of(workloads.size(), "workload") + " would be hurt.";
  lines.push_back(prose(scope + found + " Nothing was changed.", 0, workloads.empty() ? Style::Green : Style::Yellow));
  lines.back().hang = 0;
  return lines;
}

json::value plan_json(const PlanReport& report) {
  json::array nodes;
  for (const Forecast& forecast : report.forecasts) {
    json::array pods;
    for (const PodFate& fate : forecast.fates) {
      pods.push_back(json::object{{"namespace", fate.pod->namespace_name},
                                  {"name", fate.pod->name},
                                  {"workload", workload_of(*fate.pod)},
                                  {"fate", end_keys.at(std::to_underlying(fate.end))},
                                  {"tier", fate.order},
                                  {"atSeconds", seconds_json(fate.stopped_after)},
                                  {"graceSeconds", fate.stopped_after ? seconds_json(fate.grace) : nullptr},
                                  {"heldUpBy", fate.why}});
    }
    nodes.push_back(json::object{{"name", forecast.node_name},
                                 {"storedTerms", forecast.has_stored_terms},
                                 {"drainedWithinSeconds", seconds_json(forecast.drained_after)},
                                 {"pods", std::move(pods)}});
  }
  json::array risks;
  for (const Risk& risk : report.risks) {
    risks.push_back(json::object{{"namespace", risk.namespace_name},
                                 {"workload", risk.workload},
                                 {"kind", risk.kind},
                                 {"problem", risk.problem},
                                 {"fix", risk.fix},
                                 {"pods", json::array(risk.pods.begin(), risk.pods.end())},
                                 {"nodes", json::array(risk.nodes.begin(), risk.nodes.end())}});
  }
  return json::object{
      {"noticeSeconds", seconds_json(report.notice)}, {"nodes", std::move(nodes)}, {"risks", std::move(risks)}};
}

}  // namespace lifeboat::cli
