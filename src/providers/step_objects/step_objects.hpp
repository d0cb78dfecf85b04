#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>

#include "kube/discovered_cache.hpp"
#include "providers/base/provider.hpp"
#include "providers/base/services.hpp"
#include "providers/registry/owners.hpp"
#include "providers/step_objects/step_object.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::providers {

constexpr std::string_view timed_out_key = "remediation.medik8s.io/nhc-timed-out";

// The checks that fail for want of something, and because something cannot be read.
StepCheck missing(std::string what);
StepCheck unread(const std::string& what, const kube::ApiError& error);

// Takes the steps that make an object: makes it, follows it, and takes it away once its repair has moved on.
class StepObjects : public StepProvider, public Listeners<StepObject> {
 public:
  Task<StepCheck> confirm(StepRequest request) final;
  Task<Result<>> take_step(StepRequest request) final;

  // From here on, what is made for such a step is known, by whichever leader it was made.
  void follow(const Step& step) { collection_for(step); }
  // Some that are followed are still being read.
  [[nodiscard]] bool is_awaited() const;
  // Of the one for the node's present attempt.
  [[nodiscard]] std::optional<StepObjectState> state_of(const Node& node) const;

 protected:
  struct Place {
    kube::Resource resource;
    std::string namespace_name;
  };

  // The object to make, or why there can be none.
  using Draft = std::expected<json::value, StepCheck>;

  StepObjects(const Services& services, StepObject (*decode)(JsonView));

  [[nodiscard]] virtual Place place_of(const Step& step) const = 0;
  virtual Task<Draft> draft(StepRequest request) = 0;
  // Whether the cluster would accept the draft, and act on it.
  virtual Task<StepCheck> try_out(json::value /*draft*/) { co_return {}; }
  // From here on, the objects are followed.
  virtual void on_follow() {}
  // For a kind whose own status does not say it all.
  [[nodiscard]] virtual StepObjectState refine(const StepObject& step_object) const { return step_object.state; }

  [[nodiscard]] const Services& services() const { return services_; }

 private:
  struct Collection {
    Collection(const Services& services, const Place& where, StepObject (*decode)(JsonView));

    Place place;
    kube::DiscoveredCache<StepObject> cache;
    Listeners<StepObject>::Subscription subscription;
    Instant has_rights_until;  // The nodes of a pool begin together, and one review serves them all.
    bool is_reviewing_rights = false;
  };

  Collection& collection_for(const Step& step);
  Task<StepCheck> check_rights(Collection& collection);
  Task<Result<>> resolve_conflict(std::string path, std::string attempt);
  Task<WorkQueue::Pass> clean_up(std::string collection_key);

  Services services_;
  StepObject (*decode_)(JsonView);
  FailureLog failures_{services_.loop, services_.log, "take back what was made for a step"};
  Signal rights_reviewed_{services_.loop};
  std::map<std::string, Collection> collections_;
  WorkQueue queue_{services_.loop, 4, std::bind_front(&StepObjects::clean_up, this)};
  Listeners<Node>::Subscription node_changes_;
};

// Runs a PodTemplate as a Job, for a `job` or a `fence` action or a Reboot. The template comes from the controller's
// own namespace, so that the right to edit a policy is not the right to run new code.
std::unique_ptr<StepObjects> make_jobs(const Services& services);

// Hands a node to another remediator, as Cluster API and medik8s do: from a `FenceTemplate` it makes a `Fence`, which
// stays until the node is healthy or gone.
std::unique_ptr<StepObjects> make_remediations(const Services& services, const Owners& owners);

}  // namespace lifeboat::providers
