#include <filesystem>

#include "core/base/text.hpp"
#include "kube/config.hpp"
#include "kube/yaml_section.hpp"
#include "net/process.hpp"

namespace lifeboat::kube {
namespace {

// Empty if there is none to go by. One that is named must exist.
std::string kuberc_path(const ConfigSources& sources, const Environment& environment) {
  const std::string named = environment.get("KUBERC");
  if (!sources.kuberc.empty()) {
    return sources.kuberc;
  }
  if (named == "off" || to_lower(environment.get("KUBECTL_KUBERC")) == "false") {
    return "";
  }
  const std::string usual = environment.get("HOME") + "/.kube/kuberc";
  return named.empty() && file_exists(usual) ? usual : named;
}

// The entry is looked up in the person's own PATH, since a kubeconfig can give its plugin another. Links are not
// followed, as in kubectl.
bool is_allowed(const Section& entry, const net::Command& plugin, const Environment& environment) {
  // kubectl 1.35 calls the field "name", and later ones "command".
  const std::string listed = entry[entry["command"].exists() ? "command" : "name"].text();
  if (listed.empty()) {
    entry.complain("an entry of credentialPluginAllowlist has no command");
    return false;
  }
  const auto allowed = net::find_program(listed, environment);
  const auto run = net::find_program(plugin.program, plugin.environment);
  return allowed && run &&
         std::filesystem::path(*allowed).lexically_normal() == std::filesystem::path(*run).lexically_normal();
}

Result<> check_against(const Section& kuberc, const net::Command& plugin, const Environment& environment) {
  const std::string policy = kuberc["credentialPluginPolicy"].text();
  const Section list = kuberc["credentialPluginAllowlist"];
  if (!policy.empty() && policy != "AllowAll" && policy != "DenyAll" && policy != "Allowlist") {
    return fail("credentialPluginPolicy is \"{}\", not AllowAll, DenyAll or Allowlist", excerpt(policy, 60));
  }
  if (policy == "Allowlist" ? list.items().empty() : list.exists()) {
    return fail("credentialPluginPolicy: Allowlist and a credentialPluginAllowlist with entries go only together");
  }
  const auto allowing =
      std::ranges::count_if(list.items(), [&](const Section& each) { return is_allowed(each, plugin, environment); });
  if (policy == "DenyAll" || (policy == "Allowlist" && allowing == 0)) {
    return fail("the exec plugin {} is not allowed, by credentialPluginPolicy: {}", excerpt(plugin.program), policy);
  }
  return {};
}

}  // namespace

Result<> check_plugin_policy(const net::Command& plugin, const ConfigSources& sources, const Environment& environment) {
  const std::string path = kuberc_path(sources, environment);
  if (path.empty()) {
    return {};
  }
  std::optional<Error> problem;
  const auto kuberc = Section::parse_file(path, problem);
  RETURN_IF_ERROR_WHILE("kuberc", kuberc);
  const Result<> checked = check_against(*kuberc, plugin, environment);
  return problem || !checked ? fail_while("kuberc " + path, problem ? *problem : checked.error()) : checked;
}

}  // namespace lifeboat::kube
