#pragma once

#include "kube/config.hpp"

// A kubeconfig can name any program as its exec plugin. From kubectl 1.35, a person's kuberc says which may run.
namespace lifeboat::kube {

// Fails, with the cause, if the kuberc forbids the plugin or cannot be read.
Result<> check_plugin_policy(const net::Command& plugin, const ConfigSources& sources, const Environment& environment);

}  // namespace lifeboat::kube
