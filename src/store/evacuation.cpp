#include "kube/requests.hpp"
#include "store/custom_resources.hpp"
#include "store/formats.hpp"

namespace lifeboat::store {
namespace {

constexpr kube::Priority last_of_all{.purpose = kube::Purpose::Idle};

std::string evacuation_path(const std::string& name) {
  return fmt::format("{}/{}", evacuations_path, net::url_encode(name));
}

kube::Call patch_spec(const std::string& name, json::value spec) {
  return kube::merge_patch(evacuation_path(name), nested({"spec"}, std::move(spec)), last_of_all.purpose);
}

}  // namespace

Evacuation decode_evacuation(JsonView object) {
  Evacuation evacuation{.name = object["metadata"]["name"].text()};
  FieldCodec::read(object["spec"], evacuation);
  return evacuation;
}

json::value spec_of(Evacuation evacuation) { return parse_json(FieldCodec::write(evacuation)).value_or(nullptr); }

kube::Call create_evacuation(const Evacuation& evacuation) {
  const json::object object{{"apiVersion", "lifeboat.sh/v1alpha1"},
                            {"kind", "Evacuation"},
                            {"metadata", nested({"name"}, json::value(evacuation.name))},
                            {"spec", spec_of(evacuation)}};
  return kube::idempotent_post(std::string(evacuations_path), object, last_of_all.purpose);
}

kube::Call update_evacuation(const Evacuation& evacuation) { return patch_spec(evacuation.name, spec_of(evacuation)); }

kube::Call end_evacuation(const std::string& name, std::string_view fate, Time now) {
  return patch_spec(name, json::object{{"nodeFate", fate}, {"ended", format_time(now)}});
}

kube::Call delete_evacuation(const std::string& name) {
  return {.method = "DELETE", .path = evacuation_path(name), .priority = last_of_all};
}

}  // namespace lifeboat::store
