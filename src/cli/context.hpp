#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "app/command_settings.hpp"
#include "cli/terminal.hpp"
#include "core/admission/cluster_view.hpp"
#include "core/base/result.hpp"
#include "core/maintenance/maintenance.hpp"
#include "core/model/node.hpp"
#include "core/model/policy.hpp"
#include "core/model/selector.hpp"
#include "core/notices/manual.hpp"
#include "engine/effects.hpp"
#include "kube/client.hpp"
#include "runtime/exit_code.hpp"
#include "runtime/log.hpp"

namespace lifeboat::app {
struct Settings;
}

// A person's commands. docs/commands.md describes them.
namespace lifeboat::cli {

struct Context {
  kube::Client& client;
  Terminal& terminal;
  Log log;
  const app::CommandSettings& settings;
  const app::Settings& all_settings;
  const Environment& environment;
  net::Network& network;
  EvacuatorPolicy policy;
  Limits limits;
  engine::Effects& effects;
  std::string user;
  // For a command that is cut short now: what is to be said, and what to put in order first.
  Lines exit_message;
  std::function<Task<>()> shut_down;

  [[nodiscard]] const std::string& given_namespace() const;
  // The given flags that say which cluster, and as whom, for a command that is suggested. A secret is not repeated.
  [[nodiscard]] std::string cluster_flags() const;
  [[nodiscard]] ManualDrain manual_drain(std::optional<Duration> time_allowed) const;
  // For those of the chosen nodes. Where they are too many to name, it is for all that were chosen.
  [[nodiscard]] std::string command_line(std::string_view command, const std::vector<std::string>& nodes) const;
};

// At a command's end, for as long as the server keeps taking them.
constexpr Duration longest_wait_for_events = 1min;

using Outcome = Task<Result<ExitCode>>;

Outcome drain(Context& context);
Outcome restore(Context& context);
Outcome retry(Context& context);
Outcome fence(Context& context);
Outcome status(Context& context);
Outcome plan(Context& context);
Outcome pause(Context& context);
Outcome resume(Context& context);
Outcome reboot(Context& context);
Outcome history(Context& context);
Outcome check(Context& context);

// What `plan` and the dry runs of `drain` and `reboot` print. With `time_away`, each node comes back after that.
Outcome print_forecast(Context& context, std::vector<Node> nodes, std::optional<Duration> time_allowed,
                       std::optional<Duration> time_away = std::nullopt);

// "node a", or "3 nodes".
inline std::string name_nodes(const std::vector<std::string>& names) {
  return names.size() == 1 ? "node " + names.front() : count_of(names.size(), "node");
}

// The caller's name, as the API server gives it.
Task<Result<std::string>> user_name(kube::Client& client);
// The API server's name for a person is often shared, as "kubernetes-admin" is, so their login is shown with it.
std::string describe_person(const std::string& login, const std::string& user);
// "by alice: disk swap", for the history. Empty without --reason.
Task<std::string> stated_reason(Context& context);

// The named nodes, or those that the selector matches, or all. A name in `may_be_gone` need not have a Node.
Task<Result<std::vector<Node>>> chosen_nodes(Context& context, std::set<std::string> may_be_gone = {});

// Each Maintenance that has failed on one of the named nodes, whose Node is gone since, with that name.
Task<std::vector<std::pair<Maintenance, std::string>>> find_gone_nodes(Context& context);

// The calls that take a Node one step further, or nothing once it is as it should be.
using NodeChange = std::function<std::optional<kube::Call>(const Node&)>;
// Makes those calls until there are none, starting afresh whenever someone else has written. Returns the Node.
Task<Result<json::value>> change_node(kube::Client& client, std::string name, NodeChange next_call);

// A label selector as kubectl's -l takes it: "pool=db,zone in (a,b),!spare". An object stores one as terms.
Result<std::vector<Requirement>> parse_selector(std::string_view text);

// As kubectl drain does, refuses to begin on any of the nodes while one has a pod that the flags protect.
Task<Result<>> check_pods(Context& context, const std::vector<Node>& nodes);

// What `restore` and `cleanup` share: they end notices, and then undo the marks that those leave without a reason.
using Withdrawal = std::function<void(Node&, Time now)>;

// Each returns the Node as it then is, or in a dry run as it would be. The notices end first, or a controller would put
// back what is undone.
Task<Result<Node>> withdraw_notices(kube::Client& client, engine::Effects& effects, Node node, Withdrawal withdraw);
// From the pods of those that are no longer being drained. Only their records lead to those pods, so it comes first.
Task<Result<>> take_back_leave_by(kube::Client& client, engine::Effects& effects, std::vector<const Node*> nodes);
bool has_leave_by_to_take_back(const Node& node);
// With `keeps_settling`, the node counts as busy until its workloads are Ready again.
Task<Result<Node>> undo_marks(kube::Client& client, engine::Effects& effects, Node node, bool keeps_settling);

}  // namespace lifeboat::cli
