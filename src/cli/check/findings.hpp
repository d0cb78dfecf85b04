#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/check/install.hpp"

// `lifeboat check`. An install that cannot work looks like one that does, until the day of its first notice.
namespace lifeboat::cli {

struct Finding {
  // Unknown is for what the person's own credentials cannot see.
  enum class State : std::uint8_t { Ok, Unknown, Failed, Warning };

  State state = State::Ok;
  std::string message;
  std::string fix;
};
using Findings = std::vector<Finding>;

inline Finding failure(std::string message, std::string fix) {
  return {Finding::State::Failed, std::move(message), std::move(fix)};
}
inline Finding unknown(std::string message, std::string fix) {
  return {Finding::State::Unknown, std::move(message), std::move(fix)};
}

// "a, b, c and 4 more".
std::string some_of(const std::vector<std::string>& names);

Task<Findings> check_rights(Context& context, const Install& install);
Task<Findings> check_queue(Context& context, const Install& install);
// Each is empty where the cluster has none.
Task<Findings> check_guard(Context& context, const Install& install);
Task<Findings> check_maintenances(Context& context, const Install& install);
Task<Findings> check_policies(Context& context, const Install& install);

}  // namespace lifeboat::cli
