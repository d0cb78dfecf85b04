#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/base/find.hpp"
#include "core/base/result.hpp"

// The process's files and environment, read within bounds and passed on as values, so that tests can supply their own.
namespace lifeboat {

constexpr std::size_t max_file_bytes = 4UZ << 20U;

Result<std::string> read_file(const std::string& path);
bool file_exists(const std::string& path);
// All at once, and with the permissions that it had.
Result<> replace_file(const std::string& path, std::string_view content);

// `path`, taken as relative to the folder that holds `file`.
std::string path_beside(const std::string& file, const std::string& path);

// What the last system call's errno means.
std::string errno_text();

// A process's environment, as a value.
struct Environment {
  std::map<std::string, std::string, std::less<>> variables;

  static Environment of_this_process();
  // An empty variable and an unset one are the same thing.
  [[nodiscard]] std::string get(std::string_view name) const { return value_at(variables, name); }
};

}  // namespace lifeboat
