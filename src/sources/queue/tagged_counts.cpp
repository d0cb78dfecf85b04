#include "sources/queue/tagged_counts.hpp"

#include <algorithm>

#include "clouds/aws/ec2.hpp"

namespace lifeboat::queue {

Task<> count_tagged_forever(Services services) {
  for (;; co_await services.loop.sleep(30s)) {
    const auto ids = co_await aws::instances_tagged(services.aws, services.settings.managed_tag);
    if (ids) {
      const auto nodes =
          std::ranges::count_if(*ids, [&](const std::string& id) { return !services.instances.nodes_of(id).empty(); });
      services.cluster.metrics().set(metric::nth_tagged_instances, static_cast<double>(ids->size()));
      services.cluster.metrics().set(metric::nth_tagged_nodes, static_cast<double>(nodes));
    }
  }
}

}  // namespace lifeboat::queue
