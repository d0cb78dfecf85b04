#include "cli/plan/plan_view.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"
#include "core/report/events.hpp"
#include "store/needs.hpp"

namespace lifeboat::cli {
namespace {

// In the order of PodForecast::End.
constexpr std::array<std::string_view, 5> end_names = {"stays", "evicted", "replaced first", "deleted", "blocked"};
constexpr std::array<std::string_view, 5> end_keys = {"Stays", "Evicted", "ReplacedFirst", "Deleted", "Blocked"};

std::string notice_in_words(const PlanReport& report) {
  return report.notice ? brief(*report.notice) + " of notice" : "no deadline";
}

// In the order of Placement::Kind.
constexpr auto fit_keys =
    std::to_array<std::string_view>({"NotReplaced", "Fits", "NoRoom", "PinnedToNode", "CannotJudge"});

std::string describe_placement(const PodForecast& pod_forecast) {
  switch (pod_forecast.placement.kind) {
    case Placement::Kind::Nowhere:
      return "";
    case Placement::Kind::Node:
      return pod_forecast.placement.node;
    case Placement::Kind::NoRoom:
    case Placement::Kind::Pinned:
      return "no node";
    case Placement::Kind::Unjudged:
      return "cannot judge";
  }
  assert_exhaustive();
}

std::string why_it_stays(const Pod& pod) {
  if (pod.mirror) {
    return "a static pod";
  }
  return pod.from_daemon_set ? "a DaemonSet's" : "it asks to be skipped";
}

std::vector<Span> row_of(const PodForecast& pod_forecast, app::Format format) {
  const bool forced = pod_forecast.end == PodForecast::End::Deleted || pod_forecast.end == PodForecast::End::Stuck;
  const bool cut_short =
      pod_forecast.stopped_after && pod_forecast.grace < pod_forecast.pod->grace && !pod_forecast.pod->finished;
  std::vector<Span> row = {
      {pod_forecast.stopped_after ? brief(*pod_forecast.stopped_after) : "-"},
      {pod_forecast.pod->full_name()},
      {std::string(end_names.at(std::to_underlying(pod_forecast.end))), forced ? Style::Red : Style::Plain},
      {pod_forecast.stopped_after ? brief(pod_forecast.grace) : "-", cut_short ? Style::Yellow : Style::Plain}};
  if (format == app::Format::Wide) {
    row.push_back({std::to_string(pod_forecast.order)});
    row.push_back({workload_of(*pod_forecast.pod)});
    row.push_back({pod_forecast.placement.kind == Placement::Kind::Nowhere ? "-" : describe_placement(pod_forecast)});
    row.push_back({pod_forecast.end == PodForecast::End::Stays ? why_it_stays(*pod_forecast.pod) : pod_forecast.why});
  }
  return row;
}

// The table has no room for these on a narrow terminal.
void add_placements_and_rules(Lines& lines, const Forecast& forecast, app::Format format) {
  std::map<std::string, std::vector<std::string>> pods;
  for (const PodForecast& pod_forecast : forecast.pods) {
    const std::string again = pod_forecast.moves > 1 ? fmt::format(" (in {} moves)", pod_forecast.moves) : "";
    if (pod_forecast.placement.kind == Placement::Kind::Node && format != app::Format::Wide) {
      pods["To " + pod_forecast.placement.node].push_back(pod_forecast.pod->full_name() + again);
    }
    if (!pod_forecast.rule.empty()) {
      pods["By " + pod_forecast.rule].push_back(pod_forecast.pod->full_name());
    }
  }
  for (const auto& [title, names] : pods) {
    lines.push_back(prose(fmt::format("{}: {}", title, join(names, ", "))));
  }
  if (forecast.newcomers > 0) {
    lines.push_back(prose(fmt::format("Also {} from earlier nodes", count_of(forecast.newcomers, "pod"))));
  }
}

void add_timeline(Lines& lines, const Forecast& forecast, const PlanReport& report, app::Format format) {
  const auto staying =
      static_cast<std::size_t>(std::ranges::count(forecast.pods, PodForecast::End::Stays, &PodForecast::end));
  const std::string ending =
      forecast.drained_after ? "drained within " + brief(*forecast.drained_after + 999ms) : "not drained";
  std::string terms = notice_in_words(report);
  if (forecast.has_stored_terms) {
    terms = report.notice ? terms + " and its stored terms" : "its stored terms";
  }
  lines.push_back(prose(fmt::format("node/{}, with {}: {} to move, {}", forecast.node_name, terms,
                                    count_of(forecast.pods.size() - staying, "pod"), ending),
                        0, Style::Bold));
  std::vector<std::string> titles = {"AT", "POD", "FATE", "GRACE"};
  if (format == app::Format::Wide) {
    titles.insert(titles.end(), {"TIER", "WORKLOAD", "LANDS ON", "HELD UP BY"});
  }
  std::vector<std::vector<Span>> rows = {heading(titles)};
  for (const PodForecast& pod_forecast : forecast.pods) {
    if (pod_forecast.end != PodForecast::End::Stays || format == app::Format::Wide ||
        !pod_forecast.pod->from_daemon_set) {
      rows.push_back(row_of(pod_forecast, format));
    }
  }
  if (rows.size() > 1) {
    append(lines, table(rows));
  }
  add_placements_and_rules(lines, forecast, format);
  // Only these can hold a drain up without being a risk.
  for (const PodForecast& pod_forecast : forecast.pods) {
    if (pod_forecast.end == PodForecast::End::Stuck && !pod_forecast.refused_to_the_last && !pod_forecast.why.empty() &&
        format != app::Format::Wide) {
      lines.push_back(prose(fmt::format("{}: {}", pod_forecast.pod->full_name(), pod_forecast.why)));
    }
  }
  lines.emplace_back();
}

void add_table(Lines& lines, const std::vector<std::vector<Span>>& rows) {
  if (rows.size() > 1) {
    append(lines, table(rows));
    lines.emplace_back();
  }
}

void add_pool(Lines& lines, const PoolForecast& pool) {
  std::vector<std::vector<Span>> rows = {heading({"NODE", "PODS", "STARTS", "DRAINED", "SETTLED"})};
  for (const Forecast& each : pool.nodes) {
    const auto at = [&](std::optional<Duration> after) {
      return after ? Span{brief(each.starts_after + *after)} : Span{"never", Style::Red};
    };
    const auto pods =
        each.pods.size() + each.newcomers -
        static_cast<std::size_t>(std::ranges::count(each.pods, PodForecast::End::Stays, &PodForecast::end));
    rows.push_back({{each.node_name}, {std::to_string(pods)}, at(0s), at(each.drained_after), at(each.settled_after)});
  }
  add_table(lines, rows);
  rows = {heading({"WORKLOAD", "READY", "FEWEST READY"})};
  for (const auto& [space, workload, ready, fewest] : pool.workloads) {
    rows.push_back({{fmt::format("{} in {}", workload, space)},
                    {std::to_string(ready)},
                    {std::to_string(fewest), fewest == 0 && ready > 0 ? Style::Red : Style::Plain}});
  }
  add_table(lines, rows);
}

std::set<std::string> unjudged_in(const PlanReport& report) {
  std::set<std::string> all = report.gaps;
  for (const Forecast& each : report.pool.nodes) {
    for (const PodForecast& pod_forecast : each.pods) {
      if (pod_forecast.placement.kind == Placement::Kind::Unjudged) {
        all.insert(fmt::format("whether {} in {} finds room: {}", workload_of(*pod_forecast.pod),
                               pod_forecast.pod->namespace_name, pod_forecast.placement.why));
      } else if (pod_forecast.competes_for_room) {
        all.insert(fmt::format("whether {} in {} finds room: other pods need the same", workload_of(*pod_forecast.pod),
                               pod_forecast.pod->namespace_name));
      }
    }
  }
  return all;
}

void add_totals(Lines& lines, const PlanReport& report) {
  const auto say = [&](std::string text, Style style) {
    lines.push_back(prose(std::move(text), 0, style));
    lines.back().hang = 2;
  };
  for (const std::string& what : unjudged_in(report)) {
    say(fmt::format("The plan cannot judge {}.", what), Style::Yellow);
  }
  for (const auto& [space, workload, times] : report.restarts) {
    say(fmt::format("{} in {} would lose its work and start again, {}.", workload, space,
                    times == 1 ? "once" : fmt::format("up to {} times", times)),
        times == 1 ? Style::Plain : Style::Yellow);
  }
  const PoolForecast& pool = report.pool;
  if (Resources lacking = pool.lacking; !lacking.empty()) {
    const auto pods = static_cast<std::size_t>(lacking.extract("pods").mapped());
    say(fmt::format("Room is lacking for {}{}.", count_of(pods, "pod"),
                    lacking.empty() ? "" : ": " + describe(lacking)),
        Style::Yellow);
  }
  if (report.is_audit || pool.nodes.size() < 2) {
    return;
  }
  if (pool.total) {
    say(fmt::format("The pool would take {} in all.", brief(*pool.total)), Style::Plain);
    return;
  }
  const Forecast& first = *std::ranges::find_if(pool.nodes, [](const Forecast& each) { return !each.settled_after; });
  say(fmt::format("The pool would not finish: node {} {}.", first.node_name,
                  first.drained_after ? "does not settle, which stops a drain" : "is never drained"),
      Style::Yellow);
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
        report.pool.nodes.size() > 1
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

using HarmsByWorkload = std::map<std::pair<std::string, std::string>, HurtPod>;

HarmsByWorkload harms_by_workload(const HurtPods& hurt) {
  HarmsByWorkload all;
  for (const auto& [name, pod] : hurt) {
    all[{name.substr(0, name.find('/')), pod.workload}].harms |= pod.harms;
  }
  return all;
}

std::string verdict_of(const PlanReport& report) {
  const HarmsByWorkload hurt = harms_by_workload(report.hurt);
  std::set<std::pair<std::string, std::string>> at_risk;
  for (const Risk& risk : report.risks) {
    if (!hurt.contains({risk.namespace_name, risk.workload})) {
      at_risk.emplace(risk.namespace_name, risk.workload);
    }
  }
  const std::string_view proviso = unjudged_in(report).empty() ? "" : ", as far as the plan can judge";
  const std::string risks =
      at_risk.empty()
          ? ""
          : fmt::format(" {} at risk{}.", count_of(at_risk.size(), "workload") + (at_risk.size() == 1 ? " is" : " are"),
                        hurt.empty() ? "" : " besides");
  return (hurt.empty() ? fmt::format("No pod would be hurt{}.", proviso)
                       : count_of(hurt.size(), "workload") + " would be hurt.") +
         risks;
}

json::value seconds_json(std::optional<Duration> duration) {
  return duration ? json::value(std::chrono::round<Seconds>(*duration).count()) : nullptr;
}

}  // namespace

Lines plan_lines(const PlanReport& report, app::Format format, bool timelines) {
  Lines lines;
  std::size_t pods = 0;
  for (const Forecast& forecast : report.pool.nodes) {
    pods += forecast.pods.size();
    if (timelines) {
      add_timeline(lines, forecast, report, format);
    }
  }
  if (!report.is_audit && report.pool.nodes.size() > 1) {
    add_pool(lines, report.pool);
  }
  add_risks(lines, report, format);
  add_totals(lines, report);
  const std::string scope =
      timelines ? ""
                : fmt::format("{} with {}, each node with {}. ", count_of(report.pool.nodes.size(), "node"),
                              count_of(pods, "pod"), notice_in_words(report));
  lines.push_back(prose(scope + verdict_of(report) + " Nothing was changed.", 0,
                        report.risks.empty() && report.hurt.empty() ? Style::Green : Style::Yellow));
  lines.back().hang = 0;
  return lines;
}

json::value plan_json(const PlanReport& report) {
  json::array nodes;
  for (const Forecast& forecast : report.pool.nodes) {
    json::array pods;
    for (const PodForecast& pod_forecast : forecast.pods) {
      pods.push_back(json::object{
          {"namespace", pod_forecast.pod->namespace_name},
          {"name", pod_forecast.pod->name},
          {"workload", workload_of(*pod_forecast.pod)},
          {"fate", end_keys.at(std::to_underlying(pod_forecast.end))},
          {"tier", pod_forecast.order},
          {"atSeconds", seconds_json(pod_forecast.stopped_after)},
          {"graceSeconds", pod_forecast.stopped_after ? seconds_json(pod_forecast.grace) : nullptr},
          {"heldUpBy", pod_forecast.why},
          {"rule", pod_forecast.rule},
          {"fit", fit_keys.at(std::to_underlying(pod_forecast.placement.kind))},
          {"landsOn",
           pod_forecast.placement.kind == Placement::Kind::Node ? json::value(pod_forecast.placement.node) : nullptr},
          {"moves", pod_forecast.moves}});
    }
    nodes.push_back(json::object{{"name", forecast.node_name},
                                 {"storedTerms", forecast.has_stored_terms},
                                 {"startsAtSeconds", seconds_json(forecast.starts_after)},
                                 {"drainedWithinSeconds", seconds_json(forecast.drained_after)},
                                 {"settledWithinSeconds", seconds_json(forecast.settled_after)},
                                 {"pods", std::move(pods)}});
  }
  json::array risks;
  for (const Risk& risk : report.risks) {
    risks.push_back(json::object{{"namespace", risk.namespace_name},
                                 {"workload", risk.workload},
                                 {"kind", risk.kind},
                                 {"problem", risk.problem},
                                 {"fix", risk.fix},
                                 {"pods", to_array(risk.pods)},
                                 {"nodes", to_array(risk.nodes)}});
  }
  json::array workloads;
  for (const auto& [space, workload, ready, fewest] : report.pool.workloads) {
    workloads.push_back(
        json::object{{"namespace", space}, {"workload", workload}, {"ready", ready}, {"fewestReady", fewest}});
  }
  const std::set<std::string> unjudged = unjudged_in(report);
  json::object all;
  all["noticeSeconds"] = seconds_json(report.notice);
  all["totalSeconds"] = seconds_json(report.pool.total);
  all["lacking"] = store::encode_resources(report.pool.lacking);
  all["cannotJudge"] = to_array(unjudged);
  all["nodes"] = std::move(nodes);
  all["workloads"] = std::move(workloads);
  all["risks"] = std::move(risks);
  all["hurt"] = collect<json::array>(harms_by_workload(report.hurt), [](const auto& entry) {
    return json::object{{"namespace", entry.first.first},
                        {"workload", entry.first.second},
                        {"harms", to_array(entry.second.names_of_harms())}};
  });
  all["restarts"] = collect<json::array>(report.restarts, [](const Restart& each) {
    return json::object{{"namespace", each.namespace_name}, {"workload", each.workload}, {"times", each.times}};
  });
  return all;
}

}  // namespace lifeboat::cli
