#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

// A server that refuses or a file that is missing is ordinary, so errors are values. Each carries what was being done.
namespace lifeboat {

struct Error {
  std::string message;
  bool may_have_taken_effect = false;  // A request went out, and no answer says that it was refused.

  [[nodiscard]] const std::string& text() const { return message; }
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Each layer adds one phrase, so that a message reads from the intent down to the cause.
std::unexpected<Error> fail_while(std::string_view doing, const auto& cause) {
  return fail("{}: {}", doing, cause.text());
}

}  // namespace lifeboat

// Hands the error of a std::expected on to the caller, if it has one. The _WHILE forms add what was being done.
#define LIFEBOAT_PROPAGATE(statement, ...)                     \
  do {                                                         \
    if (const auto& propagated = (__VA_ARGS__); !propagated) { \
      statement;                                               \
    }                                                          \
  } while (false)
#define RETURN_IF_ERROR(...) LIFEBOAT_PROPAGATE(return std::unexpected(propagated.error()), __VA_ARGS__)
#define CO_RETURN_IF_ERROR(...) LIFEBOAT_PROPAGATE(co_return std::unexpected(propagated.error()), __VA_ARGS__)
#define RETURN_IF_ERROR_WHILE(doing, ...) LIFEBOAT_PROPAGATE(return fail_while(doing, propagated.error()), __VA_ARGS__)
#define CO_RETURN_IF_ERROR_WHILE(doing, ...) \
  LIFEBOAT_PROPAGATE(co_return fail_while(doing, propagated.error()), __VA_ARGS__)
