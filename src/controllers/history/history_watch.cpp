#include "controllers/history/history_watch.hpp"

namespace lifeboat::controllers {

HistoryWatch::HistoryWatch(kube::Client& client, kube::Cache<Node>& nodes, Limits limits)
    : client_(client),
      nodes_(nodes),
      limits_(std::move(limits)),
      subscription_(nodes.subscribe_to_items([this](const Node& changed) { on_node_change(changed); })) {}

void HistoryWatch::set_reader(std::optional<Reader> reader) {
  reader_ = std::move(reader);
  if (reader_) {
    std::ranges::for_each(nodes_.items(), [this](const auto& entry) { on_node_change(entry.second); });
  }
}

void HistoryWatch::on_node_change(const Node& changed) {
  const Time now = client_.now();
  const Node* node = nodes_.find(changed.name);
  follow_external_drain(changed, node);
  std::optional<Evacuation> current = node != nullptr ? evacuation_under_way(*node) : std::nullopt;
  std::optional<Evacuation> over = node != nullptr ? evacuation_over(*node, now) : std::nullopt;
  if (auto known = under_way_.extract(changed.name)) {
    Evacuation& earlier = known.mapped();
    if (current && current->name == earlier.name) {
      carry_over(*current, earlier);
    } else if (over && over->name == earlier.name) {
      carry_over(*over, earlier);
    } else if (node != nullptr && node->uid == earlier.node_uid) {
      end_as_restored(earlier, *node, now);
      offer(std::move(earlier));
    } else {
      if (node == nullptr) {
        complete(changed, earlier);
      }
      end_with_node(earlier, node == nullptr ? changed : Node{}, now);
      offer(std::move(earlier));
    }
  }
  if (over && !knows_ending_of(over->name)) {
    complete(*node, *over);
    offer(std::move(*over));
  }
  if (current) {
    complete(*node, *current);
    if (reader_ && current->has_result()) {
      offer(*current);
    }
    under_way_.emplace(changed.name, std::move(*current));
  }
}

// `node` is null if it has been deleted.
void HistoryWatch::follow_external_drain(const Node& changed, const Node* node) {
  const std::optional<ExternalDrain> drain = node == nullptr && changed.external_drain && latest_external_drain
                                                 ? latest_external_drain(changed)
                                                 : changed.external_drain.copy();
  std::optional<Evacuation> current = drain ? evacuation_of(changed, *drain) : std::nullopt;
  if (auto known = external_.extract(changed.name); known && (!current || current->name != known.mapped().name)) {
    Evacuation& earlier = known.mapped();
    const bool is_back = node != nullptr && node->uid == earlier.node_uid;
    (is_back ? end_as_restored : end_with_node)(earlier, changed, client_.now());
    offer(std::move(earlier));
  }
  if (!current) {
    return;
  }
  complete(changed, *current);
  if (node == nullptr) {
    end_with_node(*current, changed, client_.now());
  } else {
    external_.emplace(changed.name, *current);
  }
  if (node == nullptr || (reader_ && !drain->is_evicting())) {
    offer(std::move(*current));
  }
}

void HistoryWatch::complete(const Node& node, Evacuation& evacuation) const {
  set_if_empty(evacuation.group, group_of(node, limits_.group_labels));
  if (reader_) {
    reader_->complete(node, evacuation);
  }
}

void HistoryWatch::offer(Evacuation evacuation) {
  constexpr Duration time_for_new_leader = 15min;
  const Instant now = client_.loop().now();
  while (!line_.empty() &&
         (line_.size() >= max_evacuations || (!reader_ && now - line_.front().first > time_for_new_leader))) {
    take();
  }
  const std::string name = evacuation.name;
  if (news_.insert_or_assign(name, std::move(evacuation)).second) {
    line_.emplace_back(now, name);
  }
  if (reader_) {
    reader_->wake();
  }
}

std::optional<Evacuation> HistoryWatch::take() {
  if (line_.empty()) {
    return std::nullopt;
  }
  auto entry = news_.extract(line_.front().second);
  line_.pop_front();
  return std::move(entry.mapped());
}

void HistoryWatch::put_back(Evacuation evacuation) {
  if (!news_.contains(evacuation.name)) {
    offer(std::move(evacuation));
  }
}

bool HistoryWatch::knows_ending_of(const std::string& name) const {
  const auto found = news_.find(name);
  return found != news_.end() && !found->second.fate.empty();
}

bool HistoryWatch::knows(const std::string& node_name, const std::string& name) const {
  const auto is_in = [&](const auto& by_node) {
    const Evacuation* found = find_value(by_node, node_name);
    return found != nullptr && found->name == name;
  };
  return news_.contains(name) || is_in(under_way_) || is_in(external_);
}

}  // namespace lifeboat::controllers
