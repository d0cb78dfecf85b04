#pragma once

#include <fmt/core.h>

#include <vector>

#include "core/base/result.hpp"
#include "core/maintenance/windows.hpp"
#include "core/model/share.hpp"
#include "core/model/step.hpp"
#include "runtime/json.hpp"
#include "store/field_codec.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {

// Reads the spec of one of our resources, and keeps its first error. The schema checks all this, but an older or
// edited CRD may not, and a misread spec ends machines.
class SpecReader {
 public:
  explicit SpecReader(JsonView spec) : spec_(spec) {}

  void require(bool holds, std::string_view otherwise) { set_if_empty(spec_error_, holds ? "" : otherwise); }

  std::vector<Requirement> node_selector() {
    const std::string error = selector_error(spec_, "nodeSelector");
    require(error.empty(), error);
    return decode_selector(spec_["nodeSelector"]);
  }

  std::optional<Duration> duration(JsonView parent, std::string_view key) {
    const auto value = parse_duration(parent[key].text());
    require(value || !parent[key].exists(), fmt::format("{} is not a duration such as 90s or 10m", key));
    return value;
  }

  std::optional<Share> share(std::string_view key) {
    std::optional<Share> share;
    require(!spec_[key].exists() || FieldCodec::read(spec_[key], share).empty(),
            fmt::format("{} is not a count or a percentage", key));
    return share;
  }

  [[nodiscard]] const std::string& spec_error() const { return spec_error_; }

 private:
  JsonView spec_;
  std::string spec_error_;
};

inline std::size_t count_or_zero(JsonView number) {
  return static_cast<std::size_t>(std::max<std::int64_t>(number.integer().value_or(0), 0));
}

// One entry of a Maintenance's `windows`. It reads the zone from the system's data. An error names the field.
Result<StartWindow> decode_window(JsonView window);

// The `steps` of a spec, with those that name one of its `actions` filled in. An error names the field.
Result<std::vector<Step>> decode_steps(JsonView spec);

}  // namespace lifeboat::store
