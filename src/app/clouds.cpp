#include "app/clouds.hpp"

#include <array>

#include "core/base/find.hpp"
#include "sources/aws/metadata_source.hpp"
#include "sources/azure/event_source.hpp"
#include "sources/gcp/metadata_source.hpp"

namespace lifeboat::app {
namespace {

template <class Source>
std::unique_ptr<metadata::Source> start(const MetadataSetup& setup) {
  return std::make_unique<Source>(setup.services.loop, setup.http, setup.log, setup.services.policy, setup.outputs);
}

// Azure is told when the node is drained, so its source reads the Node too.
std::unique_ptr<metadata::Source> start_azure(const MetadataSetup& setup) {
  const engine::Services& services = setup.services;
  const auto node = [&nodes = services.nodes, name = services.policy.own_node_name] { return nodes.find(name); };
  return std::make_unique<azure::EventSource>(services.loop, setup.http, setup.log, services.policy, services.effects,
                                              node, setup.outputs);
}

constexpr auto clouds = std::to_array<Cloud>({
    {"aws", "aws:", start<aws::MetadataSource>},
    {"azure", "azure:", start_azure},
    {"gcp", "gce:", start<gcp::MetadataSource>},
});

}  // namespace

const Cloud* find_cloud(std::string_view name) { return find_by(clouds, name, &Cloud::name); }

const Cloud* cloud_of(std::string_view provider_id) {
  return find_pointer(clouds, [&](const Cloud& each) { return provider_id.starts_with(each.provider_id_prefix); });
}

}  // namespace lifeboat::app
