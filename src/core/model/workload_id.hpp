#pragma once

#include <string>

#include "core/base/text.hpp"

namespace lifeboat {

// For a gang, `api_version` is the key of the label that its pods share, and `name` its value.
constexpr std::string_view gang_kind = "Gang";

struct WorkloadId {
  std::string namespace_name;
  std::string api_version;
  std::string kind;
  std::string name;

  [[nodiscard]] bool is_gang() const { return kind == gang_kind; }
  [[nodiscard]] bool is_job() const { return kind == "Job" && api_version == "batch/v1"; }
  // "deployment/cart", and "deployment/cart in shop".
  [[nodiscard]] std::string short_text() const { return to_lower(kind) + "/" + name; }
  [[nodiscard]] std::string text() const { return short_text() + " in " + namespace_name; }
  auto operator<=>(const WorkloadId&) const = default;
};

}  // namespace lifeboat
