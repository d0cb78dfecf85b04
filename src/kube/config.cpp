#include "kube/config.hpp"

#include "core/base/text.hpp"
#include "net/proxy.hpp"

namespace lifeboat::kube {
namespace {

Result<Config> load_in_cluster(const ConfigSources& sources) {
  const std::string& host = sources.service_host;
  const bool bare_ipv6 = host.contains(':') && !host.starts_with('[');
  const auto url = net::parse_url(fmt::format("https://{}:{}", bare_ipv6 ? "[" + host + "]" : host,
                                              sources.service_port.empty() ? "443" : sources.service_port));
  if (!url) {
    return fail_while("reading KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT", url.error());
  }
  const auto authorities = read_file(sources.service_account_folder + "/ca.crt");
  if (!authorities || trim(*authorities).empty()) {
    return fail_while("using the pod's service account", authorities ? Error{"ca.crt is empty"} : authorities.error());
  }
  return Config{.endpoint = {.url = *url, .tls = {.authorities = *authorities}},
                .user = {.token_file = sources.service_account_folder + "/token"},
                .namespace_name =
                    std::string(trim(read_file(sources.service_account_folder + "/namespace").value_or("default")))};
}

Result<Config> load_from_first_source(const ConfigSources& sources, const Environment& environment) {
  if (!sources.kubeconfig.empty()) {
    return load_kubeconfig({sources.kubeconfig}, sources.context, environment);
  }
  if (const std::string listed = environment.get("KUBECONFIG"); !listed.empty()) {
    std::vector<std::string> paths;
    for (const std::string_view path : split(listed, ':')) {
      if (file_exists(std::string(path))) {
        paths.emplace_back(path);
      }
    }
    if (paths.empty()) {
      return fail("KUBECONFIG names no kubeconfig file that exists: {}", listed);
    }
    return load_kubeconfig(paths, sources.context, environment);
  }
  if (!sources.service_host.empty()) {
    return load_in_cluster(sources);
  }
  if (const std::string path = environment.get("HOME") + "/.kube/config"; file_exists(path)) {
    return load_kubeconfig({path}, sources.context, environment);
  }
  return fail("found no Kubernetes credentials: pass --kubeconfig, set KUBECONFIG, or run in a pod");
}

}  // namespace

Result<Config> load_config(const ConfigSources& sources, const Environment& environment) {
  auto config = load_from_first_source(sources, environment);
  if (!config || config->endpoint.proxy) {
    return config;
  }
  const auto proxy = net::proxy_for(config->endpoint.url, environment);
  if (!proxy) {
    return std::unexpected(proxy.error());
  }
  config->endpoint.proxy = *proxy;
  return config;
}

}  // namespace lifeboat::kube
