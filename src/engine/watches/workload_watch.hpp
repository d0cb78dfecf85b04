#pragma once

#include <list>
#include <memory>
#include <set>
#include <string>

#include "engine/watches/workload_sources.hpp"

// One workload, as all the drains of a process see it. It is also where they tell each other of the evictions that they
// have asked for, which no watch shows yet.
namespace lifeboat::engine {

class WorkloadWatch : NonCopyable {
 public:
  // What one drain, or one wait for settling, holds.
  class Interest : NonCopyable {
   public:
    Interest(std::shared_ptr<WorkloadWatch> watch, std::function<void()> wake);
    ~Interest();

    // `claims` are those of the pods that may be replaced first.
    void need(WorkloadDetail detail, const std::set<std::string>& claims) { watch_->need(detail, claims); }
    // The pointers in it hold until the loop next runs.
    [[nodiscard]] WorkloadView view() const { return watch_->view(*this); }
    void begin_eviction(const std::string& pod_uid);
    void end_eviction(const std::string& pod_uid, bool was_accepted);
    [[nodiscard]] const std::set<std::string>& evictions() const { return evictions_; }

    std::int64_t ready_before = 0;

   private:
    friend class WorkloadWatch;

    std::shared_ptr<WorkloadWatch> watch_;
    std::function<void()> wake_;
    std::set<std::string> evictions_;
    std::list<Interest*>::iterator place_;
  };

  WorkloadWatch(WorkloadSources& sources, WorkloadId id);

 private:
  void need(WorkloadDetail detail, const std::set<std::string>& claims);
  [[nodiscard]] WorkloadView view(const Interest& asking) const;
  void add_owner(WorkloadView& view) const;
  void add_dependencies(WorkloadView& view) const;
  void start_replicas();
  void note_downtime(const Pod* changed);
  void note_first_list();
  void on_change();
  Task<> wake_all();
  Task<> poll_owner();
  Task<> read_claim(std::string name);

  WorkloadSources& sources_;
  WorkloadId id_;
  WorkloadDetail needed_ = WorkloadDetail::Owner;
  std::list<Interest*> interests_;
  std::set<std::string> evicted_;  // By UID, until the watch shows it.
  std::optional<std::int64_t> job_retries_at_first_;
  std::optional<std::set<std::string>> were_pending_;

  std::shared_ptr<ByNode<Workload>> owners_;
  std::optional<store::OwnerLookup> polled_;  // For a kind that is not watched.
  std::string read_error_;
  std::shared_ptr<WorkloadSources::Receiver> receiver_;
  WorkloadSources::Replicas replicas_;
  std::shared_ptr<kube::Cache<WorkloadSources::NamedService>> services_;
  std::map<std::string, std::optional<bool>> claims_;  // Whether each is exclusive, once that is known.
  std::string claim_refusal_;
  std::vector<std::shared_ptr<void>> subscriptions_;
  bool is_serving_ = false;
  std::optional<Downtime> last_downtime_;
  bool is_wake_due_ = false;
  Instant next_wake_;
  TaskGroup tasks_{sources_.client().loop()};
};

}  // namespace lifeboat::engine
