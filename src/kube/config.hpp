#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/network.hpp"

// Finds the API server and the credentials for it, from a kubeconfig or from a pod's service account.
namespace lifeboat::kube {

struct ExecPlugin {
  std::string api_version;
  net::Command command;
};

// kubectl's auth-provider oidc.
struct Oidc {
  std::string id_token;
  std::string refresh_token;
  std::string issuer;
  std::string client_id;
  std::string client_secret;
  std::string authorities;
  std::string kubeconfig;  // The file that has these.
  Environment environment;
};

// Who we are to the API server. Files are named rather than read, because they rotate.
struct User {
  std::string token;
  std::string token_file;
  std::string certificate;
  std::string certificate_file;
  std::string key;
  std::string key_file;
  std::string basic_credentials;
  std::optional<ExecPlugin> exec;
  std::optional<Oidc> oidc;
  net::Headers impersonation;
};

struct Config {
  net::Endpoint endpoint;
  User user;
  std::string namespace_name = "default";
  Duration request_timeout{};   // Zero for each request's own.
  bool is_for_command = false;  // A person's command, and not a daemon.
};

// kubectl's global flags, each of which replaces what the kubeconfig says.
struct ConfigSources {
  std::string kubeconfig;
  std::string kuberc;
  std::string context;
  std::string cluster;
  std::string user;
  std::string namespace_name;
  std::string server;
  std::string certificate_authority;
  std::string tls_server_name;
  bool skips_verification = false;
  std::string token;
  std::string client_certificate;
  std::string client_key;
  std::string username;
  std::string password;
  std::string as_user;
  std::string as_uid;
  std::vector<std::string> as_groups;
  Seconds request_timeout{};

  std::string service_host;
  std::string service_port;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  bool prefers_pod = false;  // To ~/.kube/config, as controllers do.
  net::Attendance attendance = net::Attendance::None;

  // Then the pod's own cluster is never taken for it.
  [[nodiscard]] bool names_a_cluster() const {
    return !context.empty() || !cluster.empty() || !user.empty() || !server.empty();
  }
};

// In kubectl's order: --kubeconfig, or KUBECONFIG, or ~/.kube/config. Only if that names no cluster, the pod's own.
Result<Config> load_config(const ConfigSources& sources, const Environment& environment);

// The first file to define something wins. Empty if neither they nor `sources` name a cluster.
Result<std::optional<Config>> load_kubeconfig(const std::vector<std::string>& paths, const ConfigSources& sources,
                                              const Environment& environment);

// A kubeconfig can name any program as its exec plugin. From kubectl 1.35, a person's kuberc says which may run.
// Fails, with the cause, if the kuberc forbids the plugin or cannot be read.
Result<> check_plugin_policy(const net::Command& plugin, const ConfigSources& sources, const Environment& environment);

}  // namespace lifeboat::kube
