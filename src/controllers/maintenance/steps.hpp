#pragma once

#include "core/maintenance/visit_plan.hpp"
#include "providers/registry/owners.hpp"
#include "providers/registry/step_router.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::maintenance {

// The providers' side of a Maintenance: whether a node's steps can be taken, before it is drained for them, and then
// the taking of each.
class Steps : NonCopyable {
 public:
  // The order that a node's stored visit calls for at this moment, if it does.
  using Replan = std::function<std::optional<providers::StepRequest>(const std::string& node_name)>;

  Steps(const providers::Services& services, providers::Owners& owners, Replan replan, std::function<void()> on_change);

  // From here on, what has been made for its steps is known, by whichever leader.
  void follow(const Maintenance& maintenance) const;
  void follow(const Node& node, const Visit& visit) const;
  [[nodiscard]] bool is_awaited() const { return router_.is_awaited(); }

  // Empty while it is being looked into.
  std::optional<StepCheck> check(const Maintenance& maintenance, const Node& node);
  void describe(VisitCase& subject) const;
  [[nodiscard]] bool is_calling(const std::string& node_name) const;
  void take(const std::string& node_name);
  // Forgets the attempts of other nodes, and the checks that were not asked for since the last time.
  void keep_only(const std::set<std::string>& node_names);

  static providers::StepRequest request_for_step(const Maintenance& maintenance, const Node& node, const Step& step);

 private:
  struct Check {
    std::optional<StepCheck> answer;
    std::string subject;  // The Node's UID, and the Maintenance's with its generation.
    Instant answered;
    bool is_asking = false;
    bool is_wanted = true;
  };
  struct Attempt {
    std::string id;
    bool is_busy = false;
    bool is_calling = false;
    bool was_taken = false;
    std::optional<Time> unanswered;
    std::string read_error;
    Backoff pauses{1s, 30s};
  };

  Task<StepCheck> confirm(providers::StepRequest order);
  Task<> look_into(std::vector<providers::StepRequest> orders);
  Task<> try_once(std::string node_name);
  // The first notes who has confirmed the step, for the second.
  Task<Result<>> reconfirm(providers::StepRequest order, const providers::StepProvider*& confirmed);
  Task<Result<>> decide_and_call(std::string node_name, const providers::StepProvider* const& confirmed);

  providers::Services services_;
  providers::Owners& owners_;
  Replan replan_;
  std::function<void()> on_change_;
  providers::StepRouter router_;
  std::map<std::string, Check> checks_;  // By the node's name, as are the attempts.
  std::map<std::string, Attempt> attempts_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::maintenance
