#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/admission/cluster_view.hpp"
#include "core/report/evacuation.hpp"
#include "kube/cache.hpp"

// A Node's drain history goes with it. So every replica notes how evacuations end, and one that comes to lead can write
// those that the last leader did not get to.
namespace lifeboat::controllers {

constexpr std::size_t max_evacuations = 5000;

class HistoryWatch : NonCopyable {
 public:
  struct Reader {
    std::function<void()> wake;
    // Adds what only the leader knows of the node.
    std::function<void(const Node&, Evacuation&)> complete;
  };

  // It must hear of a deleted Node before whatever forgets the node does.
  HistoryWatch(kube::Client& client, kube::Cache<Node>& nodes, Limits limits);

  // A new reader is offered all that the Nodes have. Without one, news is kept only for a while.
  void set_reader(std::optional<Reader> reader);
  [[nodiscard]] bool has_news() const { return !line_.empty(); }
  // One that may have changed since it was last taken.
  std::optional<Evacuation> take();
  // For one that could not be written. It goes to the end of the line.
  void put_back(Evacuation evacuation);
  [[nodiscard]] bool knows(const std::string& node_name, const std::string& name) const;

  // Set while this replica leads. A Node can be deleted before the end of another tool's drain is stored on it.
  std::function<std::optional<ExternalDrain>(const Node&)> latest_external_drain;

 private:
  void on_node_change(const Node& changed);
  void follow_external_drain(const Node& changed, const Node* node);
  void complete(const Node& node, Evacuation& evacuation) const;
  void offer(Evacuation evacuation);
  [[nodiscard]] bool knows_ending_of(const std::string& name) const;

  kube::Client& client_;
  const kube::Cache<Node>& nodes_;
  Limits limits_;
  std::optional<Reader> reader_;
  std::map<std::string, Evacuation> under_way_;  // By node.
  std::map<std::string, Evacuation> external_;   // The same, of other tools' drains.
  std::map<std::string, Evacuation> news_;       // By name, as is the line.
  std::deque<std::pair<Instant, std::string>> line_;
  kube::Cache<Node>::Subscription subscription_;
};

}  // namespace lifeboat::controllers
