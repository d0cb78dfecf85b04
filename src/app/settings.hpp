#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "app/command_settings.hpp"
#include "clouds/aws/settings.hpp"
#include "core/admission/pacing.hpp"
#include "core/model/pod.hpp"
#include "core/model/policy.hpp"
#include "kube/config.hpp"
#include "operator/settings.hpp"
#include "report/webhook_settings.hpp"
#include "runtime/log.hpp"
#include "sources/queue/settings.hpp"

namespace lifeboat::app {

// The options that only aws-node-termination-handler had a use for. A count of 0 means that it is not set.
struct NthSettings {
  bool queue_mode = false;
  std::size_t workers = 0;
  std::size_t requests_per_second = 0;
  std::size_t request_burst = 0;
  std::string uptime_file;
  Labels event_annotations;
};

// Everything that options can set. The defaults are in the option table.
struct Settings {
  std::string node_name;
  std::string cloud;
  aws::Settings aws;
  queue::Settings queue;
  node_agents::Settings agents;
  report::WebhookSettings webhook;
  kube::ConfigSources kubernetes;
  CommandSettings command;
  Policy policy;
  NthSettings nth;
  Pacing pacing;
  bool leader_elect = false;
  std::string lease_name;
  std::string machine_api;
  bool drain_on_node_deletion = false;
  bool repair = false;
  bool report_only = false;
  bool dry_run = false;
  bool emit_events = false;
  Level log_level = Level::Info;
  bool json_logging = false;
  bool metrics = false;
  std::uint16_t metrics_port = 0;
  bool probes = false;
  std::uint16_t probes_port = 0;
  std::string probes_endpoint;
  std::string listen_address;

  [[nodiscard]] bool ends_machines() const { return repair || drain_on_node_deletion; }
  [[nodiscard]] bool deals_with_machines() const { return ends_machines() || !machine_api.empty(); }
};

}  // namespace lifeboat::app
