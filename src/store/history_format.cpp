#include "store/history_format.hpp"

#include "core/base/enum_names.hpp"

namespace lifeboat::store {
namespace {

std::size_t pods_in(JsonView number) {
  constexpr std::int64_t most = 1'000'000;
  return static_cast<std::size_t>(std::clamp<std::int64_t>(number.integer().value_or(0), 0, most));
}

HurtPods decode_hurt(JsonView list) {
  HurtPods pods;
  for (const JsonView each : list.items()) {
    HurtPod& pod = pods[each["namespace"].text() + "/" + each["name"].text()] = {
        .workload = each["workload"].text(),
        .time = each["time"].time().value_or(Time{}),
        .grace = Seconds{each["grace"].integer().value_or(0)},
        .full_grace = Seconds{each["fullGrace"].integer().value_or(0)}};
    for (const std::string& name : each["harms"].texts()) {
      if (const auto harm = parse_in<Harm>(harm_names, name)) {
        pod.add(*harm);
      }
    }
    pod.grace = std::clamp(pod.grace, 0s, longest_duration);
    pod.full_grace = std::clamp(pod.full_grace, 0s, longest_duration);
  }
  return pods;
}

json::array encode_hurt(const HurtPods& pods) {
  json::array list;
  for (const auto& [key, pod] : pods) {
    const std::vector<std::string> harms = pod.names_of_harms();
    json::object entry{{"namespace", key.substr(0, key.find('/'))},
                       {"name", key.substr(key.find('/') + 1)},
                       {"workload", pod.workload},
                       {"time", format_time(pod.time)}};
    entry["harms"] = json::array(harms.begin(), harms.end());
    if (pod.has(Harm::GraceCut)) {
      entry["grace"] = pod.grace.count();
      entry["fullGrace"] = pod.full_grace.count();
    }
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace

DrainHistory decode_history(JsonView object) {
  DrainHistory history{.pods = pods_in(object["pods"]),
                       .more_hurt = pods_in(object["moreHurt"]),
                       .failure = excerpt(object["failure"].text()),
                       .deadline_missed = object["deadlineMissed"].is_true(),
                       .is_unsettled = object["unsettled"].is_true(),
                       .notices = object["notices"].texts()};
  for (std::size_t index = 0; index < stage_names.size(); ++index) {
    history.reached.at(index) = object["stages"][stage_names.at(index)].time();
  }
  history.add(decode_hurt(object["hurt"]));
  for (const JsonView each : object["steps"].items()) {
    if (history.steps.size() < max_steps_noted) {
      history.steps.push_back({.name = excerpt(each["name"].text(), 64), .time = each["time"].time().value_or(Time{})});
    }
  }
  return history.began() ? history : DrainHistory{};
}

std::string encode_history(stored_fields::Writer writer, const DrainHistory& history) {
  if (!history.began()) {
    return "";
  }
  stored_fields::Writer stages = writer.inner("stages");
  for (std::size_t index = 0; index < stage_names.size(); ++index) {
    stages.time(stage_names.at(index), history.reached.at(index));
  }
  json::array steps;
  for (const auto& [name, time] : history.steps) {
    steps.push_back(json::object{{"name", name}, {"time", format_time(time)}});
  }
  writer.nested("stages", stages.finish());
  writer.count("pods", history.pods);
  writer.list("hurt", encode_hurt(history.hurt));
  writer.count("moreHurt", history.more_hurt);
  writer.list("steps", steps);
  writer.text("failure", history.failure);
  writer.flag("deadlineMissed", history.deadline_missed);
  writer.flag("unsettled", history.is_unsettled);
  writer.list("notices", json::array(history.notices.begin(), history.notices.end()));
  return writer.finish();
}

}  // namespace lifeboat::store
