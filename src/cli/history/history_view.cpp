#include "cli/history/history_view.hpp"

#include <algorithm>
#include <span>

#include "core/report/events.hpp"
#include "store/custom_resources.hpp"

namespace lifeboat::cli {
namespace {

using Rows = std::vector<std::vector<Span>>;

constexpr std::size_t max_listed = 20;

// In the order of Stage.
constexpr auto stage_labels =
    std::to_array<std::string_view>({"cordoned", "the drain began", "evicting", "the pods are gone", "drained",
                                     "waiting for the machine", "restored", "the workloads are Ready again"});

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }
Span count_cell(std::size_t count) { return {std::to_string(count)}; }
Span hurt_cell(std::size_t count) { return {std::to_string(count), count > 0 ? Style::Red : Style::Plain}; }

void append_table(Lines& lines, const Rows& rows, bool wraps = false) {
  lines.emplace_back();
  append(lines, table(rows, wraps));
}

std::string scope_of(const HistoryReport& report) {
  return (report.nodes.empty() ? "" : " of " + join(report.nodes, ", ")) +
         (report.namespace_name.empty() ? "" : " that hurt a pod in " + report.namespace_name) +
         (report.since ? " in the last " + brief(*report.since) : "");
}

Rows tally_rows(const std::string& title, const std::map<std::string, Tally>& tallies) {
  Rows rows = {heading({title, "NODES", "MOVED", "HURT"})};
  for (const auto& [name, tally] : tallies) {
    rows.push_back(
        {{or_dash(name)}, count_cell(tally.evacuations), count_cell(tally.left_well), hurt_cell(tally.hurt)});
  }
  return rows;
}

Rows workload_rows(const Tallies& tallies) {
  Rows rows = {heading({"NAMESPACE", "WORKLOAD", "HURT", "HOW"})};
  for (const auto& [key, tally] : tallies.by_workload) {
    const auto harms =
        collect(tally.harms, [](const auto& each) { return fmt::format("{} {}", each.second, each.first); });
    const std::string where = tally.nodes.size() == 1 ? *tally.nodes.begin() : count_of(tally.nodes.size(), "node");
    rows.push_back({{key.first}, {or_dash(key.second)}, hurt_cell(tally.pods), {join(harms, ", ") + ", on " + where}});
  }
  return rows;
}

// What was not seen is not "0 hurt".
void add_unobserved(Lines& lines, std::size_t count) {
  if (count > 0) {
    lines.push_back(prose(
        fmt::format("{} moved without being watched, so an outage there is not counted.", count_of(count, "workload")),
        0, Style::Yellow));
  }
}

Lines summary_lines(const HistoryReport& report, app::Format format) {
  const Tallies tallies = add_up(report.evacuations);
  Lines lines = {prose(fmt::format("{}{}: {} moved, {} hurt.", count_of(tallies.all.evacuations, "evacuation"),
                                   scope_of(report), count_of(tallies.all.left_well, "pod"), tallies.all.hurt),
                       0, Style::Bold)};
  add_unobserved(lines, tallies.all.unobserved);
  append_table(lines, tally_rows("CAUSE", tallies.by_cause));
  append_table(lines, tally_rows("GROUP", tallies.by_group));
  if (!tallies.by_workload.empty()) {
    append_table(lines, workload_rows(tallies), true);
  }
  const std::size_t all = report.evacuations.size();
  const std::size_t listed = format == app::Format::Wide ? all : std::min(all, max_listed);
  Rows rows = {heading({"BEGAN", "NODE", "CAUSE", "OUTCOME", "HURT"})};
  const bool has_drainers =
      std::ranges::any_of(report.evacuations, [](const Evacuation& each) { return !each.drainer.empty(); });
  if (has_drainers) {
    append(rows.back(), heading({"DRAINED BY"}));
  }
  for (const Evacuation& each : std::span(report.evacuations).last(listed)) {
    rows.push_back({{format_whole_seconds(each.history.began().value_or(Time{}))},
                    {each.node},
                    {or_dash(kinds_of_causes(each))},
                    {std::string(each.outcome())},
                    hurt_cell(each.history.count_hurt())});
    if (has_drainers) {
      rows.back().push_back({each.drainer.empty() ? "Lifeboat" : each.drainer});
    }
  }
  append_table(lines, rows);
  if (listed < all) {
    lines.push_back(prose(fmt::format("Those are the last {}. -o wide lists all.", listed), 0, Style::Dim));
  }
  return lines;
}

std::string what_befell(const std::string& name, const HurtPod& pod, const WorkloadHistories& workloads) {
  const WorkloadHistory* workload = find_pointer(
      workloads, [&](const WorkloadHistory& each) { return each.id.namespace_name + "/" + each.pod == name; });
  const std::string outage =
      "went, and its workload " + (workload != nullptr ? describe_outage(*workload) : "had no Ready pod");
  const auto words = std::to_array<std::string_view>(
      {"was deleted past its budget", "was deleted, and not evicted", "", "was still there at the deadline",
       "was still there when the Node went", outage, "was destroyed, since nothing re-creates it",
       "was stopped, and its Job failed for good"});
  static_assert(words.size() == harm_names.size());
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (pod.harms.test(index)) {
      parts.push_back(static_cast<Harm>(index) == Harm::GraceCut
                          ? fmt::format("got {} of its {} of grace", brief(pod.grace), brief(pod.full_grace))
                          : std::string(words.at(index)));
    }
  }
  return fmt::format("pod {}{} {}", name, pod.workload.empty() ? "" : " (" + pod.workload + ")", join(parts, ", and "));
}

std::multimap<Time, Span> moments_of(const Evacuation& evacuation) {
  const DrainHistory& history = evacuation.history;
  std::multimap<Time, Span> moments;
  // Of another tool's drain, nothing is seen before its first eviction.
  const bool is_external = !evacuation.drainer.empty();
  if (is_external) {
    moments.emplace(history.began().value_or(Time{}), Span{evacuation.drainer + " began to evict"});
  }
  for (const EvacuationCause& cause : is_external ? std::span<const EvacuationCause>() : evacuation.causes) {
    const std::string ending = cause.ended_as.empty() ? "" : fmt::format(" (it ended as {})", cause.ended_as);
    moments.emplace(cause.seen, Span{fmt::format("{} notice: {}{}", cause.kind, cause.description, ending)});
  }
  for (std::size_t index = is_external ? std::to_underlying(Stage::Act) : 0; index < stage_labels.size(); ++index) {
    if (const auto time = history.reached.at(index)) {
      moments.emplace(*time, Span{std::string(stage_labels.at(index))});
    }
  }
  for (const auto& [name, time] : history.steps) {
    moments.emplace(time, Span{"step " + name});
  }
  for (const auto& [name, pod] : history.hurt) {
    moments.emplace(pod.time, Span{what_befell(name, pod, history.workloads), Style::Red});
  }
  if (evacuation.deadline && history.deadline_missed) {
    moments.emplace(*evacuation.deadline, Span{"the deadline passed", Style::Red});
  }
  if (!history.retry_reason.empty()) {
    moments.emplace(evacuation.latest(), Span{"`lifeboat retry` was run " + history.retry_reason});
  }
  if (!history.restore_reason.empty()) {
    moments.emplace(evacuation.latest(), Span{"`lifeboat restore` was run " + history.restore_reason});
  }
  if (evacuation.ended && !history.at(Stage::Restore)) {
    moments.emplace(*evacuation.ended, Span{evacuation.fate == node_fate::deleted ? "the Node is gone" : "restored"});
  }
  return moments;
}

void add_timeline(Lines& lines, const Evacuation& each) {
  const DrainHistory& history = each.history;
  std::vector<std::string> facts = {each.instance, each.group};
  std::erase(facts, "");
  lines.push_back(prose(fmt::format("node/{}{}: {}, with {} moved and {} hurt", each.node,
                                    facts.empty() ? "" : " (" + join(facts, ", ") + ")", each.outcome(),
                                    count_of(each.count_left_well(), "pod"), history.count_hurt()),
                        0, Style::Bold));
  Rows rows;
  for (const auto& [time, what] : moments_of(each)) {
    rows.push_back({{format_whole_seconds(time), Style::Dim}, what});
  }
  append(lines, table(rows, true));
  rows = {heading({"WORKLOAD", "MOVED", "READY BEFORE", "FEWEST READY"})};
  for (const WorkloadHistory& workload : history.workloads) {
    const auto cell = [](std::optional<std::int64_t> count) { return Span{count ? std::to_string(*count) : "-"}; };
    rows.push_back(
        {{workload.id.text()}, cell(workload.moved), cell(workload.ready_before), cell(workload.fewest_ready)});
  }
  if (rows.size() > 1) {
    append_table(lines, rows);
  }
  for (const WorkloadHistory& workload : history.workloads) {
    if (!workload.gave_way.empty()) {
      lines.push_back(
          prose(fmt::format("{} was not protected: {}", workload.id.text(), workload.gave_way), 0, Style::Yellow));
    }
  }
  add_unobserved(lines, add_up({each}).all.unobserved);
  for (const auto& [holds, text] :
       {std::pair{history.more_hurt > 0, fmt::format("{} more were hurt, and are not named.", history.more_hurt)},
        std::pair{history.is_unsettled, std::string("Its workloads were not Ready again in time.")},
        std::pair{!history.failure.empty(), "It failed: " + history.failure}}) {
    if (holds) {
      lines.push_back(prose(text, 0, Style::Red));
    }
  }
}

json::object tally_json(const Tally& tally) {
  return {{"evacuations", tally.evacuations},
          {"podsLeftWell", tally.left_well},
          {"podsHurt", tally.hurt},
          {"workloadsUnobserved", tally.unobserved}};
}

json::array tallies_json(std::string_view key, const std::map<std::string, Tally>& tallies) {
  json::array list;
  for (const auto& [name, tally] : tallies) {
    list.emplace_back(tally_json(tally)).get_object()[key] = name;
  }
  return list;
}

}  // namespace

Lines history_lines(const HistoryReport& report, app::Format format) {
  if (!report.is_kept) {
    return {
        prose("There is no history, since the cluster does not have the CRD of Evacuation: apply the chart's crds/.")};
  }
  if (report.evacuations.empty()) {
    return {prose(fmt::format("No evacuation{}.", scope_of(report)))};
  }
  if (report.nodes.empty()) {
    return summary_lines(report, format);
  }
  Lines lines;
  for (const Evacuation& each : report.evacuations) {
    lines.resize(lines.size() + (lines.empty() ? 0 : 1));
    add_timeline(lines, each);
  }
  return lines;
}

json::value history_json(const HistoryReport& report) {
  const Tallies tallies = add_up(report.evacuations);
  json::object summary = tally_json(tallies.all);
  summary["byCause"] = tallies_json("cause", tallies.by_cause);
  summary["byGroup"] = tallies_json("group", tallies.by_group);
  json::array& workloads = summary["byWorkload"].emplace_array();
  for (const auto& [key, tally] : tallies.by_workload) {
    json::object entry{{"namespace", key.first}, {"workload", key.second}, {"podsHurt", tally.pods}};
    entry["harms"] = json::object(tally.harms.begin(), tally.harms.end());
    entry["nodes"] = to_array(tally.nodes);
    workloads.push_back(std::move(entry));
  }
  json::array evacuations;
  for (const Evacuation& each : report.evacuations) {
    object_at(evacuations.emplace_back(store::spec_of(each)))["name"] = each.name;
  }
  return json::object{{"summary", summary}, {"evacuations", evacuations}};
}

}  // namespace lifeboat::cli
