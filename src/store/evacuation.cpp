#include "store/evacuation.hpp"

#include "store/formats.hpp"

namespace lifeboat::store {
namespace {

constexpr kube::Priority last_of_all{.purpose = kube::Purpose::Idle};

std::string evacuation_path(const std::string& name) {
  return fmt::format("{}/{}", evacuations_path, net::url_encode(name));
}

kube::Call patch_spec(const std::string& name, const std::string& spec) {
  return {.method = "PATCH",
          .path = evacuation_path(name),
          .body = fmt::format(R"({{"spec":{}}})", spec),
          .content_type = kube::content_type::merge_patch,
          .priority = last_of_all};
}

}  // namespace

Evacuation decode_evacuation(JsonView object) {
  Evacuation evacuation{.name = object["metadata"]["name"].text()};
  FieldCodec::read(object["spec"], evacuation);
  return evacuation;
}

std::string spec_of(Evacuation evacuation) { return FieldCodec::write(evacuation); }

kube::Call create_evacuation(const Evacuation& evacuation) {
  return {.method = "POST",
          .path = std::string(evacuations_path),
          .body = fmt::format(R"({{"apiVersion":"lifeboat.sh/v1alpha1","kind":"Evacuation","metadata":{},"spec":{}}})",
                              to_json(json::object{{"name", evacuation.name}}), spec_of(evacuation)),
          .priority = last_of_all,
          .is_idempotent = true};
}

kube::Call update_evacuation(const Evacuation& evacuation) { return patch_spec(evacuation.name, spec_of(evacuation)); }

kube::Call end_evacuation(const std::string& name, std::string_view fate, Time now) {
  return patch_spec(name, to_json(json::object{{"nodeFate", fate}, {"ended", format_time(now)}}));
}

kube::Call delete_evacuation(const std::string& name) {
  return {.method = "DELETE", .path = evacuation_path(name), .priority = last_of_all};
}

}  // namespace lifeboat::store
