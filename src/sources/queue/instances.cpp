#include "sources/queue/instances.hpp"

#include "core/notices/listing.hpp"

namespace lifeboat::queue {

namespace {

constexpr std::size_t max_remembered = 5000;
constexpr Duration lookup_timeout = 5s;

}  // namespace

Instances::Instances(aws::Client& aws, engine::Fleet& fleet)
    : loop_(aws.loop()),
      fleet_(fleet),
      lookups_(aws, "the managed tag is not checked"),
      departed_(max_remembered),
      subscription_(fleet.subscribe_to_items([this](const Node& changed) { on_node_change(changed); })) {
  for (const auto& [name, node] : fleet.nodes().items()) {
    on_node_change(node);
  }
}

std::vector<const Node*> Instances::nodes_of(const std::string& instance) const {
  std::vector<const Node*> nodes = fleet_.nodes_on(instance);
  for (const std::string& name : matched_.find(instance)) {
    if (const Node* node = fleet_.nodes().find(name); node != nullptr && names_no_cloud(node->provider_id)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

std::string Instances::instance_of(const Node& node) const {
  if (!names_no_cloud(node.provider_id)) {
    return aws::instance_of(node.provider_id);
  }
  for (const std::string& clue : aws::clues_to_instance(node)) {
    if (const auto known = by_address_.find(clue); known != by_address_.end() || aws::is_instance_id(clue)) {
      return known != by_address_.end() ? known->second : clue;
    }
  }
  return "";
}

bool Instances::may_hide_a_node(const std::string& instance) const {
  return !unnamed_.empty() && !looked_up_.contains(instance) && nodes_of(instance).empty() && !has_left(instance);
}

Task<aws::InstanceLookups::Found> Instances::look_up(std::string instance) {
  auto found =
      (co_await within(loop_, lookup_timeout, lookups_.ask(instance))).value_or(std::unexpected(aws::Failure{}));
  if (!found || !*found || unnamed_.empty() || looked_up_.contains(instance)) {
    co_return found;
  }
  if (looked_up_.size() >= max_remembered) {
    std::erase_if(looked_up_, [this](const std::string& each) { return matched_.find(each).empty(); });
    std::erase_if(by_address_, [this](const auto& each) { return !looked_up_.contains(each.second); });
  }
  looked_up_.insert(instance);
  for (const std::string& address : (*found)->addresses) {
    by_address_[address] = instance;
  }
  for (const std::string& name : unnamed_) {
    if (const Node* node = fleet_.nodes().find(name); node != nullptr && instance_of(*node) == instance) {
      matched_.set(name, instance);
    }
  }
  co_return found;
}

void Instances::on_node_change(const Node& changed) {
  const std::string instance = instance_of(changed);
  const Node* node = fleet_.nodes().find(changed.name);
  const bool is_unnamed = node != nullptr && names_no_cloud(node->provider_id);
  matched_.set(changed.name, is_unnamed ? instance : "");
  if (is_unnamed) {
    unnamed_.insert(changed.name);
  } else {
    unnamed_.erase(changed.name);
  }
  if (instance.empty()) {
    return;
  }
  if (node == nullptr) {
    departed_.insert(instance);
  } else {
    const Time now = fleet_.services().client.now();
    for (const Notice& notice : carried_.follow(instance, *node, now)) {
      report(instance, notice, now);
    }
  }
  wake(instance);
}

bool Instances::report(const std::string& instance, const Notice& notice, Time now) {
  if (nodes_of(instance).empty() && has_left(instance)) {
    carried_.add(instance, notice, now);
  }
  Notice named = notice;
  named.instance = matched_.find(instance).empty() ? "" : instance;
  const engine::NodeMutation mutation = [named](Node& node, Time when) { apply_report(node, named, when); };
  bool stored = true;
  for (const Node* node : nodes_of(instance)) {
    if (!engine::is_stored(mutation, *node, now)) {
      // A closure must not displace the report that it ends, nor an old report a newer one.
      const std::string version = notice.kind == NoticeKind::ScheduledEvent
                                      ? format_time(notice.issued.value_or(now)) + notice.done_reason
                                      : "";
      fleet_.mutate(*node, notice.id + version, mutation);
      stored = false;
    }
  }
  return stored;
}

Task<> Instances::await_change(std::string instance, std::optional<Instant> limit) {
  const auto place = changes_.try_emplace(instance).first;
  if (!place->second) {
    place->second = std::make_shared<Signal>(loop_);
  }
  const std::shared_ptr<Signal> signal = place->second;
  const OnExit forget([&] {
    if (signal.use_count() == 2) {
      changes_.erase(place);
    }
  });
  // Where the Nodes cannot be watched, one that is to join or become Ready has to be looked for.
  const bool is_up = std::ranges::count(nodes_of(instance), Readiness::Ready, &Node::readiness) > 0;
  const auto interest = is_up ? nullptr : fleet_.services().nodes.poll_every(2s);
  co_await signal->wait_until(limit);
}

void Instances::wake(const std::string& instance) {
  if (const auto found = changes_.find(instance); found != changes_.end()) {
    found->second->notify();
  }
}

}  // namespace lifeboat::queue
