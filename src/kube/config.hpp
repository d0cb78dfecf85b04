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
  net::Headers impersonation;
};

struct Config {
  net::Endpoint endpoint;
  User user;
  std::string namespace_name = "default";
};

struct ConfigSources {
  std::string kubeconfig;
  std::string context;
  std::string service_host;
  std::string service_port;
  std::string service_account_folder = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// From the first of: --kubeconfig, KUBECONFIG, the pod's service account, ~/.kube/config.
Result<Config> load_config(const ConfigSources& sources, const Environment& environment);

// The first file to define something wins.
Result<Config> load_kubeconfig(const std::vector<std::string>& paths, const std::string& context,
                               const Environment& environment);

}  // namespace lifeboat::kube
