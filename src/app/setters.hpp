#pragma once

#include <optional>
#include <string_view>

#include "app/settings.hpp"
#include "app/values.hpp"

// What the rows of the option table do with their text.
namespace lifeboat::app {

// Sets the member at the end of a chain of member pointers.
template <auto... Path>
Result<> set(Settings& settings, std::string_view text) {
  return parse_into((settings.*....*Path), text);
}

template <auto Member>
constexpr auto policy = set<&Settings::policy, Member>;

template <auto Member>
constexpr auto kubernetes = set<&Settings::kubernetes, Member>;

template <auto Member>
constexpr auto of_queue = set<&Settings::queue, Member>;

template <auto Member>
constexpr auto rule = set<&Settings::policy, &EvacuatorPolicy::rules, Member>;

template <auto Member>
Result<> rule_unless(Settings& settings, std::string_view text) {
  const Result<> parsed = rule<Member>(settings, text);
  settings.policy.rules.*Member = !(settings.policy.rules.*Member);
  return parsed;
}

template <class T>
Result<> only_check(Settings& /*settings*/, std::string_view text) {
  T unused{};
  return parse_into(unused, text);
}

// A number of seconds of the queue's, within a range.
template <auto Member, int Least, int Most>
Result<> queue_seconds(Settings& settings, std::string_view text) {
  const Result<> parsed = of_queue<Member>(settings, text);
  const std::optional<Seconds> value = settings.queue.*Member;
  const bool in_range = !value || (value >= Seconds{Least} && value <= Seconds{Most});
  return !parsed || in_range ? parsed : fail("{} is not from {} to {}", text, Least, Most);
}

template <auto Member>
constexpr auto of_command = set<&Settings::command, Member>;

Result<> set_node_name(Settings& settings, std::string_view text);
Result<> set_namespace(Settings& settings, std::string_view text);
Result<> set_lease_name(Settings& settings, std::string_view text);
Result<> set_machine_api(Settings& settings, std::string_view text);
Result<> set_cluster_name(Settings& settings, std::string_view text);
Result<> set_status_check_interval(Settings& settings, std::string_view text);
Result<> set_pull_policy(Settings& settings, std::string_view text);
Result<> set_agent_environment(Settings& settings, std::string_view text);
Result<> set_log_format(Settings& settings, std::string_view text);
Result<> set_webhook_headers(Settings& settings, std::string_view text);
Result<> set_webhook_proxy(Settings& settings, std::string_view text);

Result<> set_queue_url(Settings& settings, std::string_view text);
Result<> set_key_source(Settings& settings, std::string_view text);
Result<> set_cloud(Settings& settings, std::string_view text);
Result<> set_taint_effect(Settings& settings, std::string_view text);
Result<> set_probes_endpoint(Settings& settings, std::string_view text);
Result<> set_listen_address(Settings& settings, std::string_view text);
Result<> set_dry_run(Settings& settings, std::string_view text);
Result<> set_output(Settings& settings, std::string_view text);
Result<> add_node(Settings& settings, std::string_view text);
Result<> add_pause(Settings& settings, std::string_view text);
Result<> set_selector(Settings& settings, std::string_view text);
Result<> set_deadline(Settings& settings, std::string_view text);
Result<> set_webhook_template(Settings& settings, std::string_view text);
Result<> refuse_pod_selector(Settings& settings, std::string_view text);
Result<> set_default_namespace(Settings& settings, std::string_view text);
Result<> set_groups_to_act_as(Settings& settings, std::string_view text);
Result<> set_verbosity(Settings& settings, std::string_view text);

}  // namespace lifeboat::app
