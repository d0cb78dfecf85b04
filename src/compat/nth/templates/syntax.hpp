#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compat/nth/templates/values.hpp"

// The grammar of Go's text/template.
namespace lifeboat::templates {

struct Operand;
using Command = std::vector<Operand>;

struct Pipeline {
  std::vector<std::string> variables;  // That get its value.
  bool assigns = false;                // They are there already.
  std::vector<Command> commands;
};

struct Operand {
  enum class Kind : std::uint8_t { Literal, Variable, Function, Group };
  Kind kind = Kind::Literal;
  Value literal;
  std::string name;  // A function's, or a variable's: "$x", "$", or "." for the dot.
  Pipeline group;
  std::vector<std::string> fields;  // What follows it: .a.b
};

struct Piece {
  enum class Kind : std::uint8_t { Text, Action, If, Range, With, Template, Break, Continue };
  Kind kind = Kind::Text;
  std::size_t offset = 0;
  std::string text;  // Or the name of the template that it calls.
  Pipeline pipeline;
  std::vector<Piece> body;
  std::vector<Piece> otherwise;
};

struct Program {
  std::vector<Piece> main;
  std::map<std::string, std::vector<Piece>> defined;
};

// It refuses what Go's parser does, and says where.
Result<Program> parse(std::string_view text);

// "line 2, column 7".
std::string position_in(std::string_view text, std::size_t offset);

// Go's strings, characters and numbers.
bool starts_literal(std::string_view text);
// Removes it from the start of `text`, if it is valid.
Result<Value> take_literal(std::string_view& text);

}  // namespace lifeboat::templates
