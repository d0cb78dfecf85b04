#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include "core/base/text.hpp"
#include "kube/config.hpp"
#include "net/address.hpp"
#include "net/crypto.hpp"
#include "net/process.hpp"
#include "runtime/json.hpp"

namespace lifeboat::kube {
namespace {

// A part of one file. Reading what is missing gives an empty value; the first malformed value is kept as `problem`.
class Section {
 public:
  Section(const YAML::Node& node, std::string file, std::optional<Error>& problem)
      : node_(node.IsDefined() ? node : YAML::Node()), file_(std::move(file)), problem_(&problem) {}

  Section operator[](const std::string& key) const {
    return {node_.IsMap() ? node_[key] : YAML::Node(), file_, *problem_};
  }
  [[nodiscard]] bool exists() const { return !node_.IsNull(); }
  [[nodiscard]] bool is_map() const { return node_.IsMap(); }

  [[nodiscard]] std::string text() const {
    if (exists() && !node_.IsScalar()) {
      complain("a single value was expected");
    }
    return node_.IsScalar() ? node_.Scalar() : "";
  }
  [[nodiscard]] bool flag() const {
    bool value = false;
    if (exists() && !YAML::convert<bool>::decode(node_, value)) {
      complain("true or false was expected");
    }
    return value;
  }
  [[nodiscard]] std::string path() const { return path_beside(file_, text()); }
  [[nodiscard]] std::string decoded(const std::string& key) const {
    const auto bytes = net::base64_decode((*this)[key].text());
    if (!bytes) {
      (*this)[key].complain(key + " is not base64");
    }
    return bytes.value_or("");
  }
  [[nodiscard]] std::vector<Section> items() const {
    std::vector<Section> all;
    if (node_.IsSequence()) {
      for (const YAML::Node& item : node_) {
        all.emplace_back(item, file_, *problem_);
      }
    } else if (exists()) {
      complain("a list was expected");
    }
    return all;
  }

  void complain(const std::string& what) const {
    if (!*problem_) {
      *problem_ = Error{exists() ? fmt::format("line {}: {}", node_.Mark().line + 1, what) : what};
    }
  }

 private:
  YAML::Node node_;
  std::string file_;
  std::optional<Error>* problem_;
};

Result<Section> parse_file(const std::string& path, std::optional<Error>& problem) {
  const auto text = read_file(path);
  if (!text) {
    return std::unexpected(text.error());
  }
  // Each of these can begin a node, and yaml-cpp takes hundreds of bytes for one. A thousand contexts have a third as
  // many.
  constexpr std::ptrdiff_t most_marks = 100'000;
  if (std::ranges::count_if(*text, [](char c) { return std::string_view(",:-?[{").contains(c); }) > most_marks) {
    return fail("{} has more than {} entries, which is too many for a kubeconfig", path, most_marks);
  }
  try {
    Section root(YAML::Load(*text), path, problem);
    if (root.exists() && !root.is_map()) {
      return fail("{} is not a YAML mapping", path);
    }
    return root;
  } catch (const YAML::DeepRecursion& error) {
    return fail("{} is nested {} deep or more", path, error.depth());
  } catch (const YAML::Exception& error) {
    // The rest of the message can quote the file.
    return fail("{} is not valid YAML: line {}: {}", path, error.mark.line + 1,
                error.msg.substr(0, error.msg.find(':')));
  }
}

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

Result<net::Endpoint> read_cluster(const Section& cluster) {
  const std::string server = cluster["server"].text();
  if (server.empty()) {
    return fail("the cluster has no server");
  }
  const auto url = net::parse_url(server.contains("://") ? server : "https://" + server);
  if (!url) {
    return fail_while("the cluster's server", url.error());
  }
  net::Endpoint endpoint{.url = *url,
                         .tls = {.authorities = cluster.decoded("certificate-authority-data"),
                                 .server_name = cluster["tls-server-name"].text(),
                                 .skip_verification = cluster["insecure-skip-tls-verify"].flag()}};
  if (const std::string path = cluster["certificate-authority"].path();
      endpoint.tls.authorities.empty() && !path.empty()) {
    const auto authorities = read_file(path);
    if (!authorities || authorities->empty()) {
      return fail_while("certificate-authority", authorities ? Error{path + " is empty"} : authorities.error());
    }
    endpoint.tls.authorities = *authorities;
  }
  if (endpoint.tls.skip_verification && !endpoint.tls.authorities.empty()) {
    return fail("the cluster has both a certificate authority and insecure-skip-tls-verify");
  }
  if (const std::string proxy_text = cluster["proxy-url"].text(); !proxy_text.empty()) {
    const auto proxy = net::parse_url(proxy_text);
    if (!proxy) {
      return fail_while("proxy-url", proxy.error());
    }
    endpoint.proxy = *proxy;
  }
  return endpoint;
}

std::string exec_info(const Section& exec, const net::Endpoint& endpoint) {
  json::object spec{{"interactive", false}};
  if (exec["provideClusterInfo"].flag()) {
    spec["cluster"] = {{"server", endpoint.url.origin() + endpoint.url.path},
                       {"tls-server-name", endpoint.tls.server_name},
                       {"insecure-skip-tls-verify", endpoint.tls.skip_verification},
                       {"certificate-authority-data", net::base64_encode(endpoint.tls.authorities)}};
  }
  return to_json(json::object{{"apiVersion", exec["apiVersion"].text()}, {"kind", "ExecCredential"}, {"spec", spec}});
}

ExecPlugin read_exec(const Section& exec, const net::Endpoint& endpoint, const Environment& environment) {
  const Section program = exec["command"];
  ExecPlugin plugin{.api_version = exec["apiVersion"].text(),
                    .command = {.program = program.text().contains('/') ? program.path() : program.text(),
                                .environment = environment}};
  for (const Section& argument : exec["args"].items()) {
    plugin.command.arguments.push_back(argument.text());
  }
  for (const Section& variable : exec["env"].items()) {
    plugin.command.environment.variables[variable["name"].text()] = variable["value"].text();
  }
  plugin.command.environment.variables["KUBERNETES_EXEC_INFO"] = exec_info(exec, endpoint);
  if (plugin.api_version.empty() || program.text().empty()) {
    exec.complain("the exec plugin needs an apiVersion and a command");
  } else if (exec["interactiveMode"].text() == "Always") {
    exec.complain("the exec plugin needs a terminal (interactiveMode: Always), which Lifeboat cannot give it");
  } else if (!net::find_program(plugin.command.program, plugin.command.environment)) {
    program.complain(std::string(trim(fmt::format("the exec plugin {} was not found. {}", plugin.command.program,
                                                  excerpt(exec["installHint"].text())))));
  }
  return plugin;
}

User read_user(const Section& entry, const net::Endpoint& endpoint, const Environment& environment) {
  User user{.token = std::string(trim(entry["token"].text())),
            .token_file = entry["tokenFile"].path(),
            .certificate = entry.decoded("client-certificate-data"),
            .certificate_file = entry["client-certificate"].path(),
            .key = entry.decoded("client-key-data"),
            .key_file = entry["client-key"].path()};
  if (const std::string name = entry["username"].text(); !name.empty()) {
    user.basic_credentials = name + ":" + entry["password"].text();
  }
  if (const std::string name = entry["as"].text(); !name.empty()) {
    user.impersonation.emplace_back("impersonate-user", name);
  }
  if (const std::string uid = entry["as-uid"].text(); !uid.empty()) {
    user.impersonation.emplace_back("impersonate-uid", uid);
  }
  for (const Section& group : entry["as-groups"].items()) {
    user.impersonation.emplace_back("impersonate-group", group.text());
  }
  if (entry["auth-provider"].exists()) {
    entry["auth-provider"].complain("auth-provider is not supported: use an exec plugin");
  }
  if (entry["exec"].exists()) {
    user.exec = read_exec(entry["exec"], endpoint, environment);
  }
  return user;
}

Result<Config> resolve(const std::vector<Section>& files, std::string context_name, const Environment& environment) {
  for (const Section& file : files) {
    context_name = context_name.empty() ? file["current-context"].text() : context_name;
  }
  if (context_name.empty()) {
    return fail("it has no current-context: set one, or pass --context");
  }
  const auto context = find_named(files, "context", context_name);
  const auto cluster = context ? find_named(files, "cluster", (*context)["cluster"].text()) : context;
  const auto endpoint = cluster ? read_cluster(*cluster) : std::unexpected(cluster.error());
  if (!endpoint) {
    return std::unexpected(endpoint.error());
  }
  Config config{.endpoint = *endpoint};
  if (const std::string name = (*context)["namespace"].text(); !name.empty()) {
    config.namespace_name = name;
  }
  // Like kubectl, send no credentials across a network in the clear.
  const bool confidential = endpoint->url.secure || net::is_loopback(endpoint->url.host);
  if (const std::string name = (*context)["user"].text(); !name.empty() && confidential) {
    const auto user = find_named(files, "user", name);
    if (!user) {
      return std::unexpected(user.error());
    }
    config.user = read_user(*user, *endpoint, environment);
  }
  return config;
}

}  // namespace

Result<Config> load_kubeconfig(const std::vector<std::string>& paths, const std::string& context,
                               const Environment& environment) {
  std::optional<Error> problem;
  std::vector<Section> files;
  for (const std::string& path : paths) {
    const auto file = parse_file(path, problem);
    if (!file) {
      return fail_while("kubeconfig", file.error());
    }
    files.push_back(*file);
  }
  auto config = resolve(files, context, environment);
  if (problem || !config) {
    return fail_while("kubeconfig " + join(paths, ":"), problem ? *problem : config.error());
  }
  return config;
}

}  // namespace lifeboat::kube
