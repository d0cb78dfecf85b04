#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "app/clouds.hpp"
#include "app/settings.hpp"
#include "app/values.hpp"
#include "clouds/aws/key_sources.hpp"
#include "core/base/text.hpp"
#include "net/address.hpp"
#include "providers/machine_api/platform.hpp"
#include "runtime/json.hpp"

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

inline Result<> set_choice(std::string& value, std::string_view text, bool is_valid, std::string_view choices) {
  value = text;
  return is_valid ? Result<>() : fail("\"{}\" is not {}", excerpt(text, 60), choices);
}

inline Result<> set_name(std::string& name, std::string_view kind, std::string_view text) {
  name = text;
  const bool valid =
      text.size() <= 253 && text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
  return valid ? Result<>() : fail("\"{}\" is not a valid name for a {}", excerpt(text, 60), kind);
}

inline Result<> set_node_name(Settings& settings, std::string_view text) {
  return set_name(settings.node_name, "Node", text);
}

inline Result<> set_namespace(Settings& settings, std::string_view text) {
  return set_name(settings.policy.own_pod_namespace, "namespace", text);
}

inline Result<> set_lease_name(Settings& settings, std::string_view text) {
  return text.empty() ? fail("the name is empty") : set_name(settings.lease_name, "Lease", text);
}

inline Result<> set_machine_api(Settings& settings, std::string_view text) {
  return set_choice(settings.machine_api, text, text.empty() || providers::find_hooked_platform(text) != nullptr,
                    "openshift or cluster-api");
}

inline Result<> set_cluster_name(Settings& settings, std::string_view text) {
  settings.scope.cluster_name = settings.queue.cluster_name = trim(text);
  return {};
}

inline Result<> set_status_check_interval(Settings& settings, std::string_view text) {
  const Result<> parsed = parse_into(settings.status_check_interval, text);
  return !parsed || settings.status_check_interval >= 1s ? parsed : fail("it must be at least 1s");
}

inline Result<> set_pull_policy(Settings& settings, std::string_view text) {
  return set_choice(settings.agents.pull_policy, text,
                    text.empty() || text == "Always" || text == "IfNotPresent" || text == "Never",
                    "Always, IfNotPresent or Never");
}

inline Result<> set_agent_environment(Settings& settings, std::string_view text) {
  settings.agents.environment = text;
  const json::value list = parse_json(text).value_or(nullptr);
  const bool valid = list.is_array() &&
                     std::ranges::all_of(JsonView(list).items(), [](JsonView each) { return each["name"].is_text(); });
  return valid || text.empty() ? Result<>() : fail(R"(not a JSON list such as [{{"name":"NO_PROXY","value":"*"}}])");
}

inline Result<> set_log_format(Settings& settings, std::string_view text) {
  settings.nth.log_format = parse_integer(text) > 1 ? 2 : 1;
  return parse_integer(text) ? Result<>() : fail("\"{}\" is not 1 or 2", excerpt(text, 60));
}

// The error never quotes them.
inline Result<> set_webhook_headers(Settings& settings, std::string_view text) {
  const json::value headers = parse_json(text).value_or(nullptr);
  bool valid = headers.is_object();
  settings.webhook.headers.clear();
  for (const std::string_view key : JsonView(headers).keys()) {
    const std::string name = to_lower(key);
    const JsonView value = JsonView(headers)[key];
    valid = valid && value.is_text() && net::is_header_value(trim(value.text())) && !name.empty() &&
            name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.!#$%&'*+^`|~") == std::string::npos;
    if (name != "host" && name != "content-length") {
      settings.webhook.headers.emplace_back(name, trim(value.text()));
    }
  }
  return valid ? Result<>() : fail("not a JSON object of header names and one-line values");
}

inline Result<> set_webhook_proxy(Settings& settings, std::string_view text) {
  const auto proxy = net::parse_proxy_url(text);
  if (!proxy && !text.empty()) {
    settings.webhook.url.reset();  // Should this be let pass, nothing may go around the proxy.
    return fail("{}, so no webhook can be posted", proxy.error().message);
  }
  settings.webhook.proxy = proxy ? std::optional(*proxy) : std::nullopt;
  return {};
}

inline Result<> set_queue_url(Settings& settings, std::string_view text) {
  settings.queue.url = trim(text);
  const auto url = net::parse_url(text);
  const bool valid =
      text.empty() || (url && !url->path.empty() && url->user_info.empty() && excerpt(text, 2000) == text);
  return valid ? Result<>() : fail("not a queue's URL, such as https://sqs.REGION.amazonaws.com/ACCOUNT/NAME");
}

inline Result<> set_key_source(Settings& settings, std::string_view text) {
  settings.aws.key_source = aws::parse_key_source(text);
  return settings.aws.key_source || text.empty()
             ? Result<>()
             : fail("\"{}\" is not environment, web-identity, shared-files, container or node-role", excerpt(text, 60));
}

inline Result<> set_cloud(Settings& settings, std::string_view text) {
  settings.cloud = to_lower(text);
  const bool valid = text.empty() || settings.cloud == no_cloud || find_cloud(settings.cloud) != nullptr;
  return valid ? Result<>() : fail("\"{}\" is not aws, azure, gcp or none", excerpt(text, 60));
}

inline Result<> set_taint_effect(Settings& settings, std::string_view text) {
  return set_choice(settings.policy.rules.taint_effect, text,
                    text == "NoSchedule" || text == "PreferNoSchedule" || text == "NoExecute",
                    "NoSchedule, PreferNoSchedule or NoExecute");
}

inline Result<> set_probes_endpoint(Settings& settings, std::string_view text) {
  settings.probes_endpoint = text;
  return text.starts_with('/') ? Result<>() : fail("\"{}\" does not start with /", excerpt(text, 60));
}

inline Result<> set_listen_address(Settings& settings, std::string_view text) {
  return set_choice(settings.listen_address, text, text.empty() || net::IpAddress::parse(std::string(text)),
                    "an IP address");
}

// kubectl's three values count too.
inline Result<> set_dry_run(Settings& settings, std::string_view text) {
  const bool is_kubectls = text == "client" || text == "server" || text == "none";
  settings.dry_run = text != "none";
  settings.command.asks_server = text == "server";
  return is_kubectls ? Result<>() : parse_into(settings.dry_run, text);
}

inline Result<> set_output(Settings& settings, std::string_view text) {
  using enum Format;
  settings.command.format = text == "json" ? Json : Text;
  if (text == "wide") {
    settings.command.format = Wide;
  }
  return text.empty() || settings.command.format != Text ? Result<>()
                                                         : fail("\"{}\" is not json or wide", excerpt(text, 60));
}

inline Result<> add_node(Settings& settings, std::string_view text) {
  for (const std::string_view kind : {"node/", "nodes/", "no/"}) {
    text.remove_prefix(text.starts_with(kind) ? kind.size() : 0);
  }
  std::string name;
  const Result<> valid = text.empty() ? fail("a node's name is empty") : set_name(name, "Node", trim(text));
  if (std::vector<std::string>& nodes = settings.command.nodes; std::ranges::count(nodes, name) == 0) {
    nodes.push_back(std::move(name));
  }
  return valid;
}

inline Result<> add_pause(Settings& settings, std::string_view text) {
  text.remove_prefix(text.starts_with("pause/") ? text.find('/') + 1 : 0);
  return set_name(settings.command.pauses.emplace_back(), "Pause", trim(text));
}

inline Result<> set_selector(Settings& settings, std::string_view text) {
  settings.command.selector = text;
  return !text.empty() && trim(text).empty() ? fail("it is blank, which would choose every node") : Result<>();
}

// To kubectl, a time of 0 means no limit. Here it would stop every pod at once.
inline Result<> set_deadline(Settings& settings, std::string_view text) {
  const Result<> parsed = parse_into(settings.command.deadline, text);
  return parsed && settings.command.deadline == 0s
             ? fail("0 would stop every pod at once, past its budget. Leave the flag out for no deadline, or give 1s")
             : parsed;
}

inline Result<> set_webhook_template(Settings& settings, std::string_view text) {
  settings.webhook.text = text;
  return trim(text).empty() ? fail("it is empty, and so would the post be") : Result<>();
}

inline Result<> refuse_pod_selector(Settings& /*settings*/, std::string_view text) {
  return text.empty()
             ? Result<>()
             : fail("a drain is of the whole node. Annotate the pods that are to stay with lifeboat.sh/drain: skip");
}

inline Result<> set_default_namespace(Settings& settings, std::string_view text) {
  return set_name(settings.kubernetes.namespace_name, "namespace", text);
}

inline Result<> set_groups_to_act_as(Settings& settings, std::string_view text) {
  const auto groups = split(text, '\n');
  settings.kubernetes.as_groups.assign(groups.begin(), groups.end());
  return {};
}

inline Result<> set_verbosity(Settings& settings, std::string_view text) {
  constexpr std::size_t kubectls_debugging = 4;
  std::size_t level = 0;
  const Result<> parsed = parse_into(level, text);
  if (level >= kubectls_debugging) {
    settings.log_level = Level::Debug;
  }
  return parsed;
}

}  // namespace lifeboat::app
