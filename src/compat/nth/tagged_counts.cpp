#include <algorithm>

#include "clouds/aws/ec2.hpp"
#include "compat/nth/reporter.hpp"

namespace lifeboat::nth {
namespace {

constexpr Metric tagged_instances{"nth_tagged_instances", "gauge", "", "Instances with the managed tag."};
constexpr Metric tagged_nodes{"nth_tagged_nodes", "gauge", "", "Nodes whose instance has the managed tag."};

std::set<std::string> clues_in(const kube::Cache<Node>& nodes) {
  std::set<std::string> all;
  for (const auto& [name, node] : nodes.items()) {
    const auto clues = aws::clues_to_instance(node);
    all.insert(clues.begin(), clues.end());
  }
  return all;
}

}  // namespace

Task<> count_tagged_forever(aws::Client& aws, const engine::Fleet& fleet, std::string tag) {
  Metrics& metrics = fleet.services().client.metrics();
  for (;; co_await aws.loop().sleep(30s)) {
    if (const auto tagged = co_await aws::instances_tagged(aws, tag)) {
      const std::set<std::string> clues = clues_in(fleet.nodes());
      const auto is_clue = [&](const std::string& text) { return clues.contains(text); };
      const auto nodes = std::ranges::count_if(*tagged, [&](const auto& each) {
        return is_clue(each.first) || std::ranges::any_of(each.second.addresses, is_clue);
      });
      metrics.set(tagged_instances, static_cast<double>(tagged->size()));
      metrics.set(tagged_nodes, static_cast<double>(nodes));
    }
  }
}

}  // namespace lifeboat::nth
