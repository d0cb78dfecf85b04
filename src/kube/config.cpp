#include "kube/config.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "net/address.hpp"

namespace lifeboat::kube {
namespace {

Result<Config> load_in_cluster(const ConfigSources& sources) {
  const std::string& host = sources.service_host;
  const bool bare_ipv6 = host.contains(':') && !host.starts_with('[');
  const auto url = net::parse_url(fmt::format("https://{}:{}", bare_ipv6 ? "[" + host + "]" : host,
                                              sources.service_port.empty() ? "443" : sources.service_port));
  RETURN_IF_ERROR_WHILE("reading KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT", url);
  const auto authorities = read_file(sources.certificate_authority.empty() ? sources.service_account_folder + "/ca.crt"
                                                                           : sources.certificate_authority);
  if (!authorities || trim(*authorities).empty()) {
    return fail_while("using the pod's service account", authorities ? Error{"ca.crt is empty"} : authorities.error());
  }
  return Config{.endpoint = {.url = *url, .tls = {.authorities = *authorities}},
                .user = {.token = sources.token,
                         .token_file = sources.token.empty() ? sources.service_account_folder + "/token" : ""},
                .namespace_name =
                    std::string(trim(read_file(sources.service_account_folder + "/namespace").value_or("default")))};
}

std::vector<std::string> kubeconfig_paths(const ConfigSources& sources, const Environment& environment) {
  if (!sources.kubeconfig.empty()) {
    return {sources.kubeconfig};
  }
  const std::string listed = environment.get("KUBECONFIG");
  std::vector<std::string> paths;
  std::ranges::transform(split(listed, ':'), std::back_inserter(paths), [](auto path) { return std::string(path); });
  if (listed.empty() && (!sources.prefers_pod || sources.service_host.empty() || sources.names_a_cluster())) {
    paths.push_back(environment.get("HOME") + "/.kube/config");
  }
  std::erase_if(paths, std::not_fn(file_exists));
  return paths;
}

Result<Config> load_from_first_source(const ConfigSources& sources, const Environment& environment) {
  const std::vector<std::string> paths = kubeconfig_paths(sources, environment);
  const auto named = load_kubeconfig(paths, sources, environment);
  if (!named || *named) {
    return named ? Result<Config>(**named) : std::unexpected(named.error());
  }
  if (!sources.service_host.empty()) {
    return load_in_cluster(sources);
  }
  if (!paths.empty()) {
    return fail("kubeconfig {}: it has no current-context: set one, or pass --context", join(paths, ":"));
  }
  if (const std::string listed = environment.get("KUBECONFIG"); !listed.empty()) {
    return fail("KUBECONFIG names no kubeconfig file that exists: {}", listed);
  }
  return fail("found no Kubernetes credentials: pass --kubeconfig, set KUBECONFIG, or run in a pod");
}

// The flags that count wherever the rest has come from.
Result<Config> with_flags(Config config, const ConfigSources& sources) {
  net::Headers& impersonation = config.user.impersonation;
  const auto impersonate = [&](const std::string& header, const std::vector<std::string>& values) {
    if (!values.empty() && !values.front().empty()) {
      std::erase_if(impersonation, [&](const auto& each) { return each.first == header; });
      std::ranges::for_each(values, [&](const std::string& value) { impersonation.emplace_back(header, value); });
    }
  };
  impersonate("impersonate-user", {sources.as_user});
  impersonate("impersonate-uid", {sources.as_uid});
  impersonate("impersonate-group", sources.as_groups);
  if (!impersonation.empty() &&
      std::ranges::count(impersonation, "impersonate-user", &net::Headers::value_type::first) == 0) {
    return fail("acting as a group or a UID needs a user to act as: pass --as");
  }
  if (!sources.namespace_name.empty()) {
    config.namespace_name = sources.namespace_name;
  }
  config.request_timeout = sources.request_timeout;
  config.is_for_command = sources.attendance != net::Attendance::None;
  return config;
}

}  // namespace

Result<Config> load_config(const ConfigSources& sources, const Environment& environment) {
  const auto found = load_from_first_source(sources, environment);
  auto config = found ? with_flags(*found, sources) : found;
  if (config && config->is_for_command && config->user.exec) {
    RETURN_IF_ERROR(check_plugin_policy(config->user.exec->command, sources, environment));
  }
  if (!config || config->endpoint.proxy) {
    return config;
  }
  const auto proxy = net::proxy_for(config->endpoint.url, environment);
  RETURN_IF_ERROR(proxy);
  config->endpoint.proxy = *proxy;
  return config;
}

}  // namespace lifeboat::kube
