#pragma once

#include <list>
#include <map>
#include <set>

#include "core/fit/budget_index.hpp"
#include "core/model/budget.hpp"
#include "core/pods/pod_plan.hpp"
#include "kube/cache.hpp"

// A thousand drains can wait on one budget, which lets one pod go at a time. Waking them all at each change would cost
// a thousand plans and a thousand refused evictions, so this wakes only as many as there is room for.
namespace lifeboat::engine {

// Follows the disruption budgets of one namespace.
class BudgetWatch : NonCopyable {
 public:
  // A drain's place in the line.
  class Waiter : NonCopyable {
   public:
    Waiter(std::shared_ptr<BudgetWatch> watch, std::function<void()> wake);
    ~Waiter() { watch_->waiters_.erase(place_); }

    [[nodiscard]] const kube::Cache<Budget>& budgets() const { return watch_->budgets_; }

    // Those that cover one of the pods. A namespace can have thousands.
    [[nodiscard]] std::vector<const Budget*> covering(const std::vector<const Pod*>& pods) const;
    // Adds what the other drains of this process have reserved.
    void add_others_reservations(BudgetReservations& reservations) const;

    BudgetReservations reserved;
    std::set<std::string> awaited;  // The budgets that hold a pod of its node.
    bool has_unready_pod = false;   // Which a budget may let go without having room.
    bool hears_all = false;
    Time due = Time::max();

   private:
    friend class BudgetWatch;

    std::shared_ptr<BudgetWatch> watch_;
    std::function<void()> wake_;
    std::uint64_t serial_;
    std::list<Waiter*>::iterator place_;
  };

  BudgetWatch(kube::Client& client, const Log& log, const std::string& namespace_name);

 private:
  struct Offer {
    std::size_t made_to = 0;  // How many of the first in line have heard of the budget's room.
    Instant widens_at;
  };

  void on_change(const Budget* changed);
  bool widen(const std::string& name, Offer& offer, std::size_t more);
  Task<> widen_unused_offers();

  Loop& loop_;
  std::string namespace_;
  kube::Cache<Budget> budgets_;
  std::map<std::string, std::optional<std::vector<Requirement>>> previous_;  // Each budget's selector.
  std::optional<BudgetIndex> index_;                                         // Unset when a selector has changed.
  std::list<Waiter*> waiters_;
  std::uint64_t waiters_seen_ = 0;
  std::map<std::string, Offer> offers_;
  kube::Cache<Budget>::Subscription subscription_;
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::engine
