#include "cli/context.hpp"

#include <algorithm>
#include <array>

#include "app/settings.hpp"
#include "core/base/text.hpp"
#include "kube/paging.hpp"
#include "runtime/backoff.hpp"
#include "store/custom_resources.hpp"
#include "store/node_patch.hpp"
#include "store/objects.hpp"

namespace lifeboat::cli {
namespace {

// " --name=value" for a POSIX shell, or nothing if there is no value.
std::string flag_if_given(std::string_view name, const std::string& value) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@=,";
  std::string quoted;
  for (const char c : value) {
    quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  }
  const bool is_plain = value.find_first_not_of(plain) == std::string::npos;
  return value.empty() ? "" : fmt::format(" --{0}={1}{2}{1}", name, is_plain ? "" : "'", quoted);
}

}  // namespace

const std::string& Context::given_namespace() const { return all_settings.kubernetes.namespace_name; }

std::string Context::cluster_flags() const {
  using Sources = kube::ConfigSources;
  const Sources& given = all_settings.kubernetes;
  constexpr auto texts = std::to_array<std::pair<std::string_view, std::string Sources::*>>({
      {"kubeconfig", &Sources::kubeconfig},
      {"kuberc", &Sources::kuberc},
      {"context", &Sources::context},
      {"cluster", &Sources::cluster},
      {"user", &Sources::user},
      {"certificate-authority", &Sources::certificate_authority},
      {"tls-server-name", &Sources::tls_server_name},
      {"client-certificate", &Sources::client_certificate},
      {"client-key", &Sources::client_key},
      {"username", &Sources::username},
      {"as", &Sources::as_user},
      {"as-uid", &Sources::as_uid},
  });
  std::string flags;
  for (const auto& [name, member] : texts) {
    flags += flag_if_given(name, given.*member);
  }
  std::ranges::for_each(given.as_groups, [&](const std::string& each) { flags += flag_if_given("as-group", each); });
  flags += given.server.contains('@') ? " --server=SERVER" : flag_if_given("server", given.server);
  return flags + (given.skips_verification ? " --insecure-skip-tls-verify" : "") +
         (given.token.empty() ? "" : " --token=TOKEN") + (given.password.empty() ? "" : " --password=PASSWORD");
}

ManualDrain Context::manual_drain(std::optional<Duration> time_allowed) const {
  const Notice notice{
      .description = user.empty() ? "A drain by hand" : "A drain by hand, by " + excerpt(user, 64),
      .pod_grace = policy.rules.pod_grace,
      .skip_wait = policy.rules.skip_wait > 0s ? std::optional(policy.rules.skip_wait) : std::nullopt,
      .replace_first = policy.rules.replace_first,
      .make_room = policy.rules.make_room,
      .skips_eviction = settings.skips_eviction,
      .consent = settings.consent,
      .ignores_pause = settings.ignores_pause,
      .settle_timeout = policy.settle_timeout_is_given ? std::optional(policy.rules.settle_timeout) : std::nullopt,
      .max_concurrent = limits.is_stated ? std::optional(limits.max_in_group) : std::nullopt,
      .group_labels = settings.has_group_labels ? limits.group_labels : std::vector<std::string>{}};
  return {notice, time_allowed};
}

std::string Context::command_line(std::string_view command, const std::vector<std::string>& nodes) const {
  constexpr std::size_t max_to_name = 8;
  std::string choice = " " + join(nodes, " ");
  if (nodes.size() > max_to_name) {
    choice = settings.selector.empty() ? " THE-SAME-NODES" : flag_if_given("selector", settings.selector);
  }
  return fmt::format("{} {}{}{}", settings.program, command, choice, cluster_flags());
}

Task<Result<std::string>> user_name(kube::Client& client) {
  const std::string path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  client.except_from_read_only(path);  // It is a POST that stores nothing.
  const auto review = co_await client.call(kube::idempotent_post(path, json::object()));
  if (!review) {
    co_return fail("{}", review.error().text());
  }
  const std::string name = JsonView(*review)["status"]["userInfo"]["username"].text();
  co_return name.empty() ? Result<std::string>(fail("it gives no name")) : name;
}

std::string describe_person(const std::string& login, const std::string& user) {
  const bool has_two_names = !user.empty() && !login.empty() && user != login;
  return excerpt(has_two_names ? fmt::format("{} ({})", login, user) : std::max(login, user), 128);
}

Task<std::string> stated_reason(Context& context) {
  if (trim(context.settings.reason).empty()) {
    co_return "";
  }
  const std::string person = describe_person(context.user, (co_await user_name(context.client)).value_or(""));
  co_return excerpt(
      fmt::format("by {}: {}", person.empty() ? "an unknown user" : person, trim(context.settings.reason)));
}

Task<std::vector<std::pair<Maintenance, std::string>>> find_gone_nodes(Context& context) {
  std::vector<std::pair<Maintenance, std::string>> found;
  if (context.settings.nodes.empty()) {
    co_return found;
  }
  const auto all = co_await kube::list_all(context.client, {.path = std::string(store::maintenances_path)},
                                           store::decode_maintenance);
  for (const Maintenance& maintenance : all.value_or(std::vector<Maintenance>{})) {
    for (const NodeRecord& record : maintenance.records.open) {
      if (record.gone && !record.operation.is_skipped && std::ranges::count(context.settings.nodes, record.name) > 0) {
        found.emplace_back(maintenance, record.name);
      }
    }
  }
  co_return found;
}

Task<Result<std::vector<Node>>> chosen_nodes(Context& context, std::set<std::string> may_be_gone) {
  const app::CommandSettings& settings = context.settings;
  std::vector<Node> nodes;
  for (const std::string& name : settings.nodes) {
    const auto node = co_await context.client.call(store::get_node(name));
    if (!node && node.error().code == 404 && may_be_gone.contains(name)) {
      continue;
    }
    if (!node) {
      co_return node.error().code == 404 ? fail("there is no node \"{}\"", name)
                                         : fail("reading node {}: {}", name, node.error().text());
    }
    nodes.push_back(store::decode_node(JsonView(*node)));
  }
  if (!settings.nodes.empty()) {
    co_return nodes;
  }
  auto listed = co_await kube::list_all(context.client, {.path = "/api/v1/nodes", .label_selector = settings.selector},
                                        store::decode_node);
  if (!listed && listed.error().code == 403) {
    co_return fail(
        "you may not list the nodes, which the ClusterRole lifeboat-reader allows. With the rights to one "
        "namespace, run `{0} plan -n NAMESPACE` or `{0} history -n NAMESPACE`",
        settings.program);
  }
  CO_RETURN_IF_ERROR_WHILE("listing the nodes", listed);
  co_return listed->empty() && !settings.selector.empty() ? fail("no node matches {}", excerpt(settings.selector))
                                                          : Result<std::vector<Node>>(std::move(*listed));
}

Task<Result<json::value>> change_node(kube::Client& client, std::string name, NodeChange next_call) {
  constexpr int max_calls = 30;
  constexpr int max_failures = 5;
  Backoff pauses(200ms, 2s);
  kube::Call call = store::get_node(name);
  for (int calls = 0, failures = 0; calls < max_calls; ++calls) {
    auto reply = co_await client.call(call);
    if (reply) {
      auto next = next_call(store::decode_node(JsonView(*reply)));
      if (!next) {
        co_return std::move(*reply);
      }
      call = std::move(*next);
      continue;
    }
    if (const kube::ApiError& error = reply.error(); error.code != 409 || error.is_refusal()) {
      if (error.is_refusal() || error.code == 404 || ++failures == max_failures) {
        co_return fail("updating node {}: {}", name, error.text());
      }
      co_await client.loop().sleep(pauses.next(client.loop()));
    }
    call = store::get_node(name);
  }
  co_return fail("updating node {}: something else keeps changing it", name);
}

}  // namespace lifeboat::cli
