#include "engine/watches/budget_watch.hpp"

#include "store/objects.hpp"

namespace lifeboat::engine {
namespace {

// So few are all told of every change, which keeps what their Nodes say of the budget up to date.
constexpr std::size_t few_waiters = 16;
// Room that is still there after this was of no use to those who were told.
constexpr Duration time_to_use_room = 250ms;

}  // namespace

BudgetWatch::Waiter::Waiter(std::shared_ptr<BudgetWatch> watch, std::function<void()> wake)
    : watch_(std::move(watch)),
      wake_(std::move(wake)),
      serial_(watch_->waiters_seen_++),
      place_(watch_->waiters_.insert(watch_->waiters_.end(), this)) {}

void BudgetWatch::Waiter::add_others_reservations(BudgetReservations& reservations) const {
  for (const Waiter* other : watch_->waiters_) {
    for (const auto& [key, pods] : other->reserved) {
      reservations[key] += other != this && key.starts_with(watch_->namespace_ + "/") ? pods : 0;
    }
  }
}

std::vector<const Budget*> BudgetWatch::Waiter::covering(const std::vector<const Pod*>& pods) const {
  std::optional<BudgetIndex>& index = watch_->index_;
  if (!index) {
    index.emplace(watch_->budgets_.pointers());
  }
  std::vector<const Budget*> found;
  for (const Pod* pod : pods) {
    if (pod->namespace_name == watch_->namespace_) {
      append(found, index->covering(*pod));
    }
  }
  std::ranges::sort(found, {}, &Budget::name);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

BudgetWatch::BudgetWatch(kube::Client& client, const Log& log, const std::string& namespace_name)
    : loop_(client.loop()),
      namespace_(namespace_name),
      budgets_(
          client, log,
          {.what = "disruption budgets", .path = kube::path_of("policy/v1", namespace_name, "poddisruptionbudgets")},
          store::decode_budget),
      subscription_(budgets_.subscribe([this](const Budget* changed) { on_change(changed); })) {}

void BudgetWatch::on_change(const Budget* changed) {
  bool covers_the_same = false;
  if (changed != nullptr) {
    const auto before = previous_.extract(changed->name);
    offers_.erase(changed->name);
    if (budgets_.find(namespace_ + "/" + changed->name) != nullptr) {
      covers_the_same = before && before.mapped() == changed->selector;
      previous_.emplace(changed->name, changed->selector);
    }
  }
  if (!covers_the_same) {
    index_.reset();
  }
  const bool wakes_all = !covers_the_same || waiters_.size() <= few_waiters;
  for (const Waiter* waiter : waiters_) {
    if (wakes_all || waiter->hears_all || (waiter->has_unready_pod && changed->exempts_unready())) {
      waiter->wake_();
    }
  }
  if (Offer offer; !wakes_all && changed->status_is_current && changed->disruptions_allowed > 0 &&
                   widen(changed->name, offer, static_cast<std::size_t>(changed->disruptions_allowed))) {
    offers_[changed->name] = offer;
    if (tasks_.size() == 0) {
      tasks_.spawn(widen_unused_offers());
    }
  }
}

// Returns whether some have yet to be told.
bool BudgetWatch::widen(const std::string& name, Offer& offer, std::size_t more) {
  std::vector<const Waiter*> line;
  std::ranges::copy_if(waiters_, std::back_inserter(line),
                       [&](const Waiter* each) { return each->awaited.contains(name); });
  std::ranges::sort(line, {}, [](const Waiter* each) { return std::pair(each->due, each->serial_); });
  for (const std::size_t end = std::min(offer.made_to + more, line.size()); offer.made_to < end; ++offer.made_to) {
    line[offer.made_to]->wake_();
  }
  offer.widens_at = loop_.now() + time_to_use_room;
  return offer.made_to < line.size();
}

Task<> BudgetWatch::widen_unused_offers() {
  while (!offers_.empty()) {
    co_await loop_.sleep(time_to_use_room);
    for (auto entry = offers_.begin(); entry != offers_.end();) {
      auto& [name, offer] = *entry;
      const bool stands = loop_.now() < offer.widens_at || widen(name, offer, offer.made_to);
      entry = stands ? std::next(entry) : offers_.erase(entry);
    }
  }
}

}  // namespace lifeboat::engine
