#include "core/base/text.hpp"
#include "kube/config.hpp"
#include "kube/yaml_section.hpp"
#include "net/address.hpp"
#include "net/crypto.hpp"
#include "net/process.hpp"

namespace lifeboat::kube {
namespace {

// A person may have to go through a browser.
constexpr Duration time_to_log_in = 15min;

std::string given_or(const std::string& given, const std::string& stored) { return given.empty() ? stored : given; }

Result<Section> find_named(const std::vector<Section>& files, const std::string& kind, const std::string& name) {
  for (const Section& file : files) {
    for (const Section& entry : file[kind + "s"].items()) {
      if (entry["name"].text() == name) {
        return entry[kind];
      }
    }
  }
  return fail("there is no {} named \"{}\"", kind, excerpt(name));
}

Result<std::string> authorities_in(const std::string& data, const std::string& path) {
  auto authorities = !data.empty() || path.empty() ? data : read_file(path);
  if (!authorities || (authorities->empty() && !path.empty())) {
    return fail_while("certificate-authority", authorities ? Error{path + " is empty"} : authorities.error());
  }
  return authorities;
}

Result<net::TlsSettings> read_tls(const Section& cluster, const ConfigSources& flags) {
  // Either flag replaces all that the file says of whom to trust.
  const bool is_given = flags.skips_verification || !flags.certificate_authority.empty();
  const auto authorities =
      is_given ? authorities_in("", flags.certificate_authority)
               : authorities_in(cluster.decoded("certificate-authority-data"), cluster["certificate-authority"].path());
  RETURN_IF_ERROR(authorities);
  net::TlsSettings tls{
      .authorities = *authorities,
      .server_name = given_or(flags.tls_server_name, flags.server.empty() ? cluster["tls-server-name"].text() : ""),
      .skip_verification = is_given ? flags.skips_verification : cluster["insecure-skip-tls-verify"].flag()};
  if (tls.skip_verification && !tls.authorities.empty()) {
    return fail("the cluster has both a certificate authority and insecure-skip-tls-verify");
  }
  return tls;
}

Result<net::Endpoint> read_cluster(const Section& cluster, const ConfigSources& flags) {
  const std::string server = given_or(flags.server, cluster["server"].text());
  if (server.empty()) {
    return fail("the cluster has no server");
  }
  const auto url = net::parse_url(server.contains("://") ? server : "https://" + server);
  RETURN_IF_ERROR_WHILE(flags.server.empty() ? "the cluster's server" : "--server", url);
  const auto tls = read_tls(cluster, flags);
  RETURN_IF_ERROR(tls);
  net::Endpoint endpoint{.url = *url, .tls = *tls};
  if (const std::string proxy_text = cluster["proxy-url"].text(); !proxy_text.empty()) {
    const auto proxy = net::parse_proxy_url(proxy_text);
    RETURN_IF_ERROR_WHILE("proxy-url", proxy);
    endpoint.proxy = *proxy;
  }
  return endpoint;
}

struct Dependencies {
  const Section& cluster;
  const net::Endpoint& endpoint;
  const ConfigSources& flags;
  const Environment& environment;
};

std::string exec_info(const Section& exec, const Dependencies& dependencies, bool is_interactive) {
  json::object spec{{"interactive", is_interactive}};
  if (const net::Endpoint& endpoint = dependencies.endpoint; exec["provideClusterInfo"].flag()) {
    json::object cluster{{"server", endpoint.url.origin() + endpoint.url.path},
                         {"tls-server-name", endpoint.tls.server_name},
                         {"insecure-skip-tls-verify", endpoint.tls.skip_verification},
                         {"certificate-authority-data", net::base64_encode(endpoint.tls.authorities)},
                         {"proxy-url", dependencies.cluster["proxy-url"].text()}};
    const auto extension = find_named({dependencies.cluster}, "extension", "client.authentication.k8s.io/exec");
    cluster["config"] = extension ? extension->as_json() : nullptr;
    spec["cluster"] = std::move(cluster);
  }
  return to_json(json::object{{"apiVersion", exec["apiVersion"].text()}, {"kind", "ExecCredential"}, {"spec", spec}});
}

ExecPlugin read_exec(const Section& exec, const Dependencies& dependencies) {
  using enum net::Attendance;
  const Section program = exec["command"];
  const std::string mode = exec["interactiveMode"].text();
  ExecPlugin plugin{
      .api_version = exec["apiVersion"].text(),
      .command = {.program = program.text().contains('/') ? program.path() : program.text(),
                  .environment = dependencies.environment,
                  .attendance = std::min(dependencies.flags.attendance, mode == "Never" ? Watching : AtTerminal)}};
  net::Command& command = plugin.command;
  if (command.attendance != None) {
    command.timeout = time_to_log_in;
  }
  for (const Section& argument : exec["args"].items()) {
    command.arguments.push_back(argument.text());
  }
  for (const Section& variable : exec["env"].items()) {
    command.environment.variables[variable["name"].text()] = variable["value"].text();
  }
  command.environment.variables["KUBERNETES_EXEC_INFO"] =
      exec_info(exec, dependencies, command.attendance == AtTerminal);
  if (plugin.api_version.empty() || program.text().empty()) {
    exec.complain("the exec plugin needs an apiVersion and a command");
  } else if (mode == "Always" && command.attendance != AtTerminal) {
    exec.complain("the exec plugin needs a terminal (interactiveMode: Always), and standard input is none");
  } else if (!net::find_program(command.program, command.environment)) {
    program.complain(std::string(trim(
        fmt::format("the exec plugin {} was not found. {}", command.program, excerpt(exec["installHint"].text())))));
  }
  return plugin;
}

Oidc read_oidc(const Section& provider, const Environment& environment) {
  const Section settings = provider["config"];
  const auto authorities =
      authorities_in(settings.decoded("idp-certificate-authority-data"), settings["idp-certificate-authority"].text());
  if (provider["name"].text() != "oidc") {
    provider.complain("oidc is the only auth-provider, as in kubectl: use an exec plugin");
  } else if (!authorities) {
    provider.complain(authorities.error().message);
  }
  return {.id_token = settings["id-token"].text(),
          .refresh_token = settings["refresh-token"].text(),
          .issuer = settings["idp-issuer-url"].text(),
          .client_id = settings["client-id"].text(),
          .client_secret = settings["client-secret"].text(),
          .authorities = authorities.value_or(""),
          .kubeconfig = provider.file(),
          .environment = environment};
}

User read_user(const Section& entry, const Dependencies& dependencies) {
  const ConfigSources& flags = dependencies.flags;
  User user{.token = given_or(flags.token, std::string(trim(entry["token"].text()))),
            .token_file = flags.token.empty() ? entry["tokenFile"].path() : "",
            .certificate = flags.client_certificate.empty() ? entry.decoded("client-certificate-data") : "",
            .certificate_file = given_or(flags.client_certificate, entry["client-certificate"].path()),
            .key = flags.client_key.empty() ? entry.decoded("client-key-data") : "",
            .key_file = given_or(flags.client_key, entry["client-key"].path())};
  if (const std::string name = given_or(flags.username, entry["username"].text()); !name.empty()) {
    user.basic_credentials = name + ":" + given_or(flags.password, entry["password"].text());
  }
  const bool has_authorization = !(user.token + user.token_file + user.basic_credentials).empty();
  if (entry["auth-provider"].exists() && !has_authorization) {
    user.oidc = read_oidc(entry["auth-provider"], dependencies.environment);
  }
  if (entry["exec"].exists() && !has_authorization && (user.certificate + user.certificate_file).empty()) {
    user.exec = read_exec(entry["exec"], dependencies);
  }
  return user;
}

net::Headers read_impersonation(const Section& entry) {
  net::Headers headers;
  for (const auto& [key, header] : {std::pair{"as", "impersonate-user"}, std::pair{"as-uid", "impersonate-uid"}}) {
    if (const std::string value = entry[key].text(); !value.empty()) {
      headers.emplace_back(header, value);
    }
  }
  for (const Section& group : entry["as-groups"].items()) {
    headers.emplace_back("impersonate-group", group.text());
  }
  for (const std::string& key : entry["as-user-extra"].keys()) {
    for (const Section& value : entry["as-user-extra"][key].items()) {
      headers.emplace_back("impersonate-extra-" + to_lower(net::url_encode(key)), value.text());
    }
  }
  return headers;
}

// `nothing` stands for what need not be there.
Result<std::optional<Config>> resolve(const std::vector<Section>& files, const Section& nothing,
                                      const ConfigSources& flags, const Environment& environment) {
  std::string context_name = flags.context;
  for (const Section& file : files) {
    context_name = given_or(context_name, file["current-context"].text());
  }
  if (context_name.empty() && !flags.names_a_cluster()) {
    return std::nullopt;
  }
  const auto context = context_name.empty() ? nothing : find_named(files, "context", context_name);
  RETURN_IF_ERROR(context);
  const auto found_cluster = find_named(files, "cluster", given_or(flags.cluster, (*context)["cluster"].text()));
  const auto found_user = find_named(files, "user", given_or(flags.user, (*context)["user"].text()));
  if (!found_cluster && (flags.server.empty() || !flags.cluster.empty())) {
    return std::unexpected(found_cluster.error());
  }
  if (!found_user && !flags.user.empty()) {
    return std::unexpected(found_user.error());
  }
  const Section cluster = found_cluster.value_or(nothing);
  const Section user = found_user.value_or(nothing);
  const auto endpoint = read_cluster(cluster, flags);
  RETURN_IF_ERROR(endpoint);
  Config config{.endpoint = *endpoint, .namespace_name = given_or((*context)["namespace"].text(), "default")};
  // Like kubectl, send no credentials across a network in the clear.
  if (endpoint->url.secure || net::is_loopback(endpoint->url.host)) {
    config.user = read_user(user, {cluster, *endpoint, flags, environment});
  }
  config.user.impersonation = read_impersonation(user);
  return config;
}

}  // namespace

Result<std::optional<Config>> load_kubeconfig(const std::vector<std::string>& paths, const ConfigSources& sources,
                                              const Environment& environment) {
  std::optional<Error> problem;
  std::vector<Section> files;
  for (const std::string& path : paths) {
    const auto file = Section::parse_file(path, problem);
    RETURN_IF_ERROR_WHILE("kubeconfig", file);
    files.push_back(*file);
  }
  auto config = resolve(files, Section(YAML::Node(), "", problem), sources, environment);
  if (problem || !config) {
    return fail_while(paths.empty() ? "with no kubeconfig" : "kubeconfig " + join(paths, ":"),
                      problem ? *problem : config.error());
  }
  return config;
}

}  // namespace lifeboat::kube
