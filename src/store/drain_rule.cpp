#include "core/base/enum_names.hpp"
#include "store/custom_resources.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {

DrainRule decode_drain_rule(JsonView object) {
  const JsonView spec = object["spec"];
  const std::string name = object["metadata"]["name"].text();
  // A behaviour of some later release is taken as the one that destroys nothing.
  const Behavior behavior = spec["behavior"].exists()
                                ? parse_in<Behavior>(behavior_names, spec["behavior"].text()).value_or(Behavior::Wait)
                                : Behavior::Evict;
  return kube::with_metadata(object, DrainRule{.rule = {.origin = "DrainRule " + name,
                                                        .pods = decode_selector(spec["podSelector"]),
                                                        .namespaces = decode_selector(spec["namespaceSelector"]),
                                                        .behavior = behavior,
                                                        .order = spec["order"].integer(),
                                                        .source = PodRule::Source::DrainRule},
                                               .selector_error = std::max(selector_error(spec, "podSelector"),
                                                                          selector_error(spec, "namespaceSelector"))});
}

}  // namespace lifeboat::store
