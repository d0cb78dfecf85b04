#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/command_settings.hpp"
#include "cli/terminal.hpp"
#include "core/pods/pod_plan.hpp"

// A drain can take hours, and the person who waits for it needs to see what it is waiting for.
namespace lifeboat::cli {

// One node's drain, at one moment.
struct DrainSnapshot {
  std::string node;
  std::string phase;
  std::optional<Time> deadline;
  std::size_t pods_left = 0;
  std::map<std::string, bool> pods;  // Those that are to go, and whether each is stopping.
  std::vector<Blocker> blockers;
  std::set<std::string>
      unconfirmed;  // Told to stop, and no longer waited for, though no kubelet has said that they have.
  std::vector<AwaitedWorkload> awaited;
  std::string note;  // What the drain waits for, other than pods.
};

// Shows drains as they go: in place on a terminal, and elsewhere as a line, or an object, for each change.
class DrainView {
 public:
  DrainView(Terminal& terminal, app::Format format) : terminal_(&terminal), format_(format) {}

  void say(const std::string& node, std::string_view words, Style style = Style::Plain);
  // As say(), but with -o json it is not left out: it goes to standard error.
  void point_out(const std::string& node, std::string_view words);
  void note(const DrainSnapshot& snapshot);
  void end(const std::string& node, std::string_view words);
  // For a node that is left to the controller.
  void end_queued(const std::string& node);
  // For a command that does not wait for the workloads, if there are any.
  void end_unsettled(const DrainSnapshot& snapshot, const Settling& settling);
  void redraw(std::size_t nodes_waiting, Time now);

 private:
  void narrate(const DrainSnapshot& before, const DrainSnapshot& after);

  Terminal* terminal_;
  app::Format format_;
  std::map<std::string, DrainSnapshot> latest_;
};

}  // namespace lifeboat::cli
