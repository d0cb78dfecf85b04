#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "app/command_settings.hpp"
#include "clouds/aws/settings.hpp"
#include "compat/nth/settings.hpp"
#include "controllers/operator/settings.hpp"
#include "core/admission/cluster_view.hpp"
#include "core/model/policy.hpp"
#include "kube/config.hpp"
#include "providers/base/services.hpp"
#include "report/webhook_settings.hpp"
#include "runtime/log.hpp"
#include "sources/queue/settings.hpp"

// The one value that the option table fills, and from which each command is wired.
namespace lifeboat::app {

constexpr std::string_view no_cloud = "none";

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
  EvacuatorPolicy policy;
  nth::Settings nth;
  Limits limits;
  bool leader_elect = false;
  bool election_is_optional = false;  // It is skipped if the Lease may not be read.
  // This controller adopts the finalizers, hooks and repairs that name no controller.
  bool owns_unnamed = true;
  std::string lease_name;
  std::string machine_api;
  providers::Scope scope;
  bool status_checks = false;
  Duration status_check_interval{};
  Duration history_retention{};
  bool drain_on_node_deletion = false;
  bool repair = false;
  bool maintenance = false;
  bool eviction_guard = false;
  std::uint16_t eviction_guard_port = 0;
  Duration eviction_guard_max_hold{};
  std::optional<net::Url> prometheus_url;
  std::string prometheus_token_file;
  std::string prometheus_ca_file;
  std::string reboot_sentinel;
  Duration reboot_sentinel_delay{};
  bool report_only = false;
  bool dry_run = false;
  bool posts_events_in_dry_run = false;
  bool emit_events = false;
  Level log_level = Level::Info;
  bool json_logging = false;
  bool metrics = false;
  std::uint16_t metrics_port = 0;
  bool probes = false;
  std::uint16_t probes_port = 0;
  std::string probes_endpoint;
  std::string listen_address;

  // "DRY_RUN (--dry-run)", for each variable that was taken. Never the value, which may be a secret.
  std::vector<std::string> variables_taken;
  // What was wrong with the settings that a Dialect does without.
  std::vector<std::string> ignored;

  // Of its Service, its Secret and its webhook configuration.
  [[nodiscard]] std::string eviction_guard_name() const { return lease_name + "-guard"; }
  [[nodiscard]] bool terminates_machines() const { return repair || drain_on_node_deletion; }
  [[nodiscard]] bool needs_owners() const { return terminates_machines() || maintenance; }
  [[nodiscard]] bool deals_with_machines() const { return needs_owners() || !machine_api.empty() || status_checks; }
};

}  // namespace lifeboat::app
