#pragma once

#include <string>

namespace lifeboat::providers {

// Which Machines are this cluster's. One API server can hold those of many.
struct Scope {
  std::string management_kubeconfig;  // Empty if they are here.
  std::string cluster_name;
  std::string namespace_name;

  [[nodiscard]] bool is_remote() const { return !management_kubeconfig.empty(); }
  // What is stored beside a hook. The controllers of many clusters, all with one name, can share a management cluster.
  [[nodiscard]] std::string hook_holder(const std::string& controller) const {
    return is_remote() ? controller + "@" + cluster_name : controller;
  }
};

}  // namespace lifeboat::providers
