#include "cli/status/status_view.hpp"

#include <algorithm>

#include "cli/status/operation_view.hpp"
#include "core/base/text.hpp"
#include "core/notices/deadline.hpp"
#include "core/report/evacuation.hpp"
#include "core/report/events.hpp"
#include "store/annotations.hpp"
#include "store/workloads.hpp"

namespace lifeboat::cli {
namespace {

json::value time_json(std::optional<Time> time) { return time ? json::value(format_whole_seconds(*time)) : nullptr; }

// A notice that has led to no drain is then one of the others.
bool shows_external_drain(const Node& node) { return node.external_drain && !node.is_being_drained(); }

std::string_view cause_of(const Node& node, const Summary& summary) {
  if (shows_external_drain(node)) {
    return external_cause;
  }
  return summary.cause != nullptr ? name_of(summary.cause->kind) : "";
}

// Past the drain, its deadline counts down to nothing.
Summary summary_to_show(const Node& node, Time now) {
  Summary summary = shows_external_drain(node) ? summarize(*node.external_drain) : summarize(node, now);
  const bool is_ours = summary.cause != nullptr && traits_of(summary.cause->kind).requester >= Requester::Lifeboat;
  if (const std::string_view phase = phase_beyond_drain(node); is_ours && !phase.empty()) {
    summary.phase = phase;
    summary.deadline.reset();
  }
  return summary;
}

Style style_of(const Summary& summary) {
  if (summary.phase == "Failed" || summary.phase == "OutOfSteps") {
    return Style::Red;
  }
  if (summary.phase == "Drained") {
    return Style::Green;
  }
  return summary.phase == "Unreadable" || !summary.remaining.blockers.empty() ? Style::Yellow : Style::Plain;
}

std::vector<Span> row_of(const Node& node, const Summary& summary, app::Format format, Time now) {
  const Notice* cause = summary.cause;
  const std::string_view kind = cause_of(node, summary);
  std::vector<Span> row = {{node.name},
                           {kind.empty() ? "-" : std::string(kind)},
                           summary.phase == "Drained" && time_of(summary.deadline) <= now
                               ? Span{"-"}
                               : countdown(time_of(summary.deadline), now),
                           {std::string(summary.phase), style_of(summary)},
                           {summary.remaining.pods ? std::to_string(*summary.remaining.pods) : "-"}};
  if (format == app::Format::Wide) {
    row.push_back({cause != nullptr ? brief(std::max(now - cause->seen, 0ms)) : "-"});
    row.push_back({cause != nullptr && !cause->source.empty() ? excerpt(cause->source, 40) : "-"});
    row.push_back({cause != nullptr ? describe(*cause) : "-"});
  }
  return row;
}

std::string describe_terms(const NodeOwner& claim, const Terms& terms, const Summary& summary) {
  std::vector<std::string> parts = {"By " + claim.evacuator.text()};
  if (summary.stage) {
    parts.push_back(fmt::format("stage {}", name_in(stage_names, *summary.stage)));
  }
  if (terms.deadline) {
    parts.emplace_back(terms.deadline->is_known ? "deadline known" : "deadline assumed");
    parts.push_back(fmt::format("at the deadline: {}", name_in(at_deadline_names, terms.at_deadline)));
  }
  if (terms.pod_grace) {
    parts.push_back("grace " + format_duration(*terms.pod_grace));
  }
  return join(parts, ", ");
}

void add_terms(json::object& entry, const Node& node, const Summary& summary) {
  const Terms* terms = node.terms();
  entry["deadlineKnown"] = summary.deadline ? json::value(summary.deadline->is_known) : nullptr;
  entry["atDeadline"] = terms != nullptr ? json::value(name_in(at_deadline_names, terms->at_deadline)) : nullptr;
  entry["evacuator"] = node.claim() != nullptr ? json::value(node.claim()->evacuator.text()) : nullptr;
  entry["stage"] = summary.stage ? json::value(name_in(stage_names, *summary.stage)) : nullptr;
  entry["hold"] =
      summary.hold
          ? json::value(json::object{{"reason", name_of(summary.hold->reason)}, {"message", summary.hold->message}})
          : nullptr;
}

// What a Maintenance whose status says Running is really doing, if that is something else.
std::string_view why_still(const Overview& overview) {
  if (overview.lacks_controller) {
    return "Stopped";
  }
  return std::ranges::any_of(overview.pauses, [](const Pause& each) { return each.selector.empty(); }) ? "Paused" : "";
}

Lines details_of(const Node& node, const Summary& summary, app::Format format, Time now) {
  Lines lines;
  if (const Operation* operation = holding_operation(node);
      operation != nullptr && (operation->is_repair() || !operation->steps_taken.empty())) {
    lines.push_back(prose(describe_operation(*operation), 2));
  }
  if (summary.hold) {
    lines.push_back(prose(fmt::format("{}: {}", name_of(summary.hold->reason), summary.hold->message), 2));
  }
  for (const Blocker& blocker : summary.remaining.blockers) {
    lines.push_back(prose(fmt::format("{}: {}", blocker.pod, blocker.why), 2));
  }
  if (summary.remaining.more_blockers > 0) {
    lines.push_back(prose(fmt::format("and {} more", summary.remaining.more_blockers), 2));
  }
  const Settling& settling = summary.settling;
  for (const AwaitedWorkload& each : settling.awaited) {
    lines.push_back(
        prose(fmt::format("{}: {}", settling.has_timed_out ? "Not settled when the wait ran out" : "Settling",
                          describe(each)),
              2));
  }
  if (settling.workloads.size() > settling.awaited.size()) {
    lines.push_back(prose(fmt::format("and {} more", settling.workloads.size() - settling.awaited.size()), 2));
  }
  if (!summary.note.empty()) {
    lines.push_back(prose(summary.note, 2));
  }
  for (const Notice& notice : node.notices) {
    if (notice.is_active() && &notice != summary.cause) {
      lines.push_back(prose(fmt::format("Also {}, deadline {}", name_of(notice.kind),
                                        countdown(time_of(stored_deadline_of(notice, node, now)), now).text),
                            2, Style::Dim));
    }
  }
  if (format == app::Format::Wide && node.claim() != nullptr && node.terms() != nullptr) {
    lines.push_back(prose(describe_terms(*node.claim(), *node.terms(), summary), 2, Style::Dim));
  }
  for (const KubeEvent& unreadable : unreadable_events(node)) {
    lines.push_back(prose(unreadable.message, 2));
  }
  return lines;
}

}  // namespace

Span countdown(std::optional<Time> deadline, Time now) {
  if (!deadline) {
    return {"none"};
  }
  return *deadline > now ? Span{"in " + brief(*deadline - now)} : Span{brief(now - *deadline) + " ago", Style::Red};
}

Lines status_lines(const Overview& overview, app::Format format, Time now) {
  std::vector<std::string> titles = {"NODE", "CAUSE", "DEADLINE", "PHASE", "PODS"};
  if (format == app::Format::Wide) {
    titles.insert(titles.end(), {"AGE", "SOURCE", "DESCRIPTION"});
  }
  std::vector<std::vector<Span>> rows = {heading(titles)};
  std::vector<Lines> details(1);
  for (const Node* node : overview.nodes) {
    const Summary summary = summary_to_show(*node, now);
    rows.push_back(row_of(*node, summary, format, now));
    details.push_back(details_of(*node, summary, format, now));
  }
  Lines lines;
  for (const Pause& pause : overview.pauses) {
    lines.push_back(prose(fmt::format("Paused {} (pause/{}, {})", pause.describe(), pause.name,
                                      pause.selector.empty() ? "all nodes" : store::encode_selector(pause.selector)),
                          0, Style::Yellow));
  }
  if (overview.lacks_controller) {
    lines.push_back(
        prose("No controller is running, so no Maintenance or repair goes on, and no queued node is drained unless a "
              "command does it.",
              0, Style::Red));
  }
  for (const Maintenance& maintenance : overview.maintenances) {
    append(lines, maintenance_lines(maintenance, why_still(overview)));
  }
  lines.resize(lines.size() + (lines.empty() ? 0 : 1));
  const Lines laid_out = table(rows);
  for (std::size_t row = 0; row < rows.size() && !overview.nodes.empty(); ++row) {
    lines.push_back(laid_out[row]);
    lines.insert(lines.end(), details[row].begin(), details[row].end());
  }
  if (overview.nodes.empty()) {
    lines.push_back(prose("No node has a notice."));
  }
  if (!overview.repairs.empty()) {
    lines.insert(lines.end(), {Line{}, prose("Repairs held back", 0, Style::Bold)});
  }
  for (const HeldRepair& repair : overview.repairs) {
    lines.push_back(prose(fmt::format("{} ({}, policy {}): {}: {}", repair.node, repair.condition, repair.policy,
                                      repair.reason, repair.message),
                          2));
  }
  return lines;
}

json::array blockers_json(const std::vector<Blocker>& blockers) {
  return collect<json::array>(blockers, [&](const Blocker& blocker) {
    return json::object{{"pod", blocker.pod},
                        {"reason", name_in(block_reason_names, blocker.reason)},
                        {"why", blocker.why},
                        {"since", time_json(blocker.since)}};
  });
}

json::value status_json(const Overview& overview, Time now) {
  json::array nodes;
  for (const Node* node : overview.nodes) {
    const Summary summary = summary_to_show(*node, now);
    json::object entry{{"name", node->name}, {"phase", summary.phase}, {"cordoned", node->unschedulable}};
    const std::string_view cause = cause_of(*node, summary);
    entry["cause"] = cause.empty() ? nullptr : json::value(cause);
    entry["drainer"] = node->external_drain ? json::value(node->external_drain->drainer()) : nullptr;
    entry["deadline"] = time_json(time_of(summary.deadline));
    entry["podsLeft"] = summary.remaining.pods ? json::value(*summary.remaining.pods) : nullptr;
    entry["blockers"] = blockers_json(summary.remaining.blockers);
    entry["stalled"] = summary.remaining.is_stalled;
    entry["settling"] = store::awaited_json(summary.settling.awaited);
    entry["settleTimedOut"] = summary.settling.has_timed_out;
    entry["operation"] = operation_json(holding_operation(*node));
    add_terms(entry, *node, summary);
    json::array notices;
    for (const Notice& notice : node->notices) {
      if (notice.is_active()) {
        notices.push_back(json::object{{"name", notice.name},
                                       {"kind", name_of(notice.kind)},
                                       {"source", notice.source},
                                       {"description", describe(notice)},
                                       {"seen", time_json(notice.seen)},
                                       {"deadline", time_json(time_of(stored_deadline_of(notice, *node, now)))}});
      }
    }
    entry["notices"] = std::move(notices);
    nodes.push_back(std::move(entry));
  }
  json::array repairs;
  for (const HeldRepair& repair : overview.repairs) {
    repairs.push_back(json::object{{"node", repair.node},
                                   {"policy", repair.policy},
                                   {"condition", repair.condition},
                                   {"reason", repair.reason},
                                   {"message", repair.message}});
  }
  json::array pauses;
  for (const Pause& pause : overview.pauses) {
    pauses.push_back(json::object{{"name", pause.name},
                                  {"by", pause.by},
                                  {"reason", pause.reason},
                                  {"since", time_json(pause.since)},
                                  {"until", time_json(pause.until)},
                                  {"selector", store::encode_selector(pause.selector)}});
  }
  auto maintenances = collect<json::array>(overview.maintenances, [&](const Maintenance& each) {
    return json::object{{"name", each.name}, {"status", status_of(each)}};
  });
  return json::object{{"nodes", std::move(nodes)},
                      {"heldRepairs", std::move(repairs)},
                      {"pauses", std::move(pauses)},
                      {"maintenances", std::move(maintenances)},
                      {"controllerMissing", overview.lacks_controller}};
}

}  // namespace lifeboat::cli
