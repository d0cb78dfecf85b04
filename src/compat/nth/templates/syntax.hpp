#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.hpp"
#include "runtime/json.hpp"

// Go's text/template, as far as docs/webhooks.md lists it.
namespace lifeboat::templates {

struct Operand;
using Command = std::vector<Operand>;

struct Operand {
  enum class Kind : std::uint8_t { Literal, Variable, Function, Group };
  Kind kind = Kind::Literal;
  json::value literal;
  std::string name;                 // A function's, or a variable's: "$x", "$", or "." for the dot.
  std::vector<Command> pipeline;    // A group's.
  std::vector<std::string> fields;  // What follows it: .a.b
};

struct Piece {
  enum class Kind : std::uint8_t { Text, Print, Declare, Assign, If, Range, With };
  Kind kind = Kind::Text;
  std::string text;  // Or, for the others, the position: "line 2, column 7".
  std::vector<std::string> variables;
  std::vector<Command> pipeline;
  std::vector<Piece> body;
  std::vector<Piece> otherwise;
};

// Refuses, by name and position, whatever could not be rendered. `root` has the fields that the data will have.
Result<std::vector<Piece>> parse(std::string_view text, const json::object& root);

}  // namespace lifeboat::templates
