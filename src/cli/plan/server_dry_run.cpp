#include "cli/plan/plan_view.hpp"
#include "store/eviction.hpp"
#include "store/node_patch.hpp"

namespace lifeboat::cli {
namespace {

kube::Call trial_cordon(const std::string& node_name) {
  return kube::merge_patch(fmt::format("{}?{}", store::get_node(node_name).path, kube::dry_run_parameter),
                           nested({"spec", "unschedulable"}, true));
}

// Why the server would refuse it, or nothing.
Task<Result<std::string>> try_out(kube::Client& client, kube::Call call) {
  constexpr int max_attempts = 3;
  for (int attempt = 1;; ++attempt) {
    const auto reply = co_await client.call(call);
    const auto answer = reply ? store::RemovalAnswer{} : store::interpret_failed_removal(reply.error());
    if (reply || answer.pod_is_gone) {
      co_return "";
    }
    if (answer.outcome != lifeboat::Outcome::Undecided) {
      co_return answer.text;
    }
    if (attempt == max_attempts) {
      co_return fail("asking the API server what it would refuse: {}", answer.text);
    }
  }
}

}  // namespace

Task<Result<std::vector<Refusal>>> ask_server(Context& context, const std::vector<Forecast>& forecasts) {
  const Method method = context.settings.skips_eviction ? Method::Delete : Method::Evict;
  std::vector<Refusal> refusals;
  for (const Forecast& forecast : forecasts) {
    std::vector<std::pair<std::string, kube::Call>> trials = {{"", trial_cordon(forecast.node_name)}};
    for (const PodForecast& pod_forecast : forecast.pods) {
      if (pod_forecast.end != PodForecast::End::Stays && !pod_forecast.pod->deletion) {
        trials.emplace_back(pod_forecast.pod->full_name(),
                            store::removal_of(*pod_forecast.pod, method, std::max(pod_forecast.pod->grace, 1s), true));
      }
    }
    for (const auto& [pod, call] : trials) {
      const auto why = co_await try_out(context.client, call);
      CO_RETURN_IF_ERROR(why);
      if (!why->empty()) {
        refusals.push_back({.node = forecast.node_name, .pod = pod, .why = *why});
      }
    }
  }
  co_return refusals;
}

Lines refusal_lines(const std::vector<Refusal>& refusals) {
  Lines lines = {Line{}, refusals.empty() ? prose("The API server would refuse nothing now.", 0, Style::Green)
                                          : prose("The API server would refuse, as things stand:", 0, Style::Red)};
  for (const auto& [node, pod, why] : refusals) {
    lines.push_back(prose(fmt::format("{}: {}", pod.empty() ? "the cordon of node/" + node : "pod " + pod, why), 2));
  }
  return lines;
}

json::array refusals_json(const std::vector<Refusal>& refusals) {
  json::array list;
  for (const auto& [node, pod, why] : refusals) {
    list.push_back(json::object{{"node", node}, {"pod", pod.empty() ? nullptr : json::value(pod)}, {"why", why}});
  }
  return list;
}

}  // namespace lifeboat::cli
