#include "compat/nth/tagged_counts.hpp"

#include <algorithm>

#include "clouds/aws/ec2.hpp"

namespace lifeboat::nth {
namespace {

constexpr Metric tagged_instances{"nth_tagged_instances", "gauge", "", "Instances with the managed tag."};
constexpr Metric tagged_nodes{"nth_tagged_nodes", "gauge", "", "Nodes whose instance has the managed tag."};

}  // namespace

Task<> count_tagged_forever(aws::Client& aws, const engine::Evacuations& evacuations, std::string tag) {
  Metrics& metrics = evacuations.services().client.metrics();
  for (;; co_await aws.loop().sleep(30s)) {
    if (const auto ids = co_await aws::instances_tagged(aws, tag)) {
      const auto nodes =
          std::ranges::count_if(*ids, [&](const std::string& id) { return !evacuations.nodes_on(id).empty(); });
      metrics.set(tagged_instances, static_cast<double>(ids->size()));
      metrics.set(tagged_nodes, static_cast<double>(nodes));
    }
  }
}

}  // namespace lifeboat::nth
