#include "compat/nth/templates/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "compat/nth/templates/functions.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr int deepest = 32;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// NOLINTBEGIN(misc-no-recursion): templates nest, and `deepest` bounds that.
// After the first mistake the rest of the text is dropped, so every loop ends by itself.
class Parser {
 public:
  Parser(std::string_view text, const json::object& root) : text_(text), rest_(text), root_(root) {}

  Result<std::vector<Piece>> parse() && {
    std::vector<Piece> pieces;
    if (const std::string_view closer = read_list(pieces, true); !closer.empty()) {
      refuse(fmt::format("{} closes nothing", closer));
    }
    return mistake_.empty() ? Result<std::vector<Piece>>(std::move(pieces)) : fail("{}", mistake_);
  }

 private:
  [[nodiscard]] std::string position() const {
    const std::string_view before = text_.substr(0, text_.size() - rest_.size());
    return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
  }

  void refuse(std::string_view why) {
    mistake_ = mistake_.empty() ? fmt::format("{}: {}", position(), why) : mistake_;
    rest_ = {};
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token) && (!is_name_character(token.back()) || peek_name() == token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  [[nodiscard]] std::string_view peek_name() const {
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_name_character)};
  }

  std::string read_name() {
    std::string name(peek_name());
    rest_.remove_prefix(name.size());
    return name;
  }

  void close_action() {
    if (accept("-}}")) {
      skip_spaces();
    } else if (!accept("}}")) {
      refuse(rest_.empty() ? "the action is not closed"
                           : fmt::format("\"{}\" is not expected", excerpt(rest_.substr(0, 1))));
    }
  }

  // Returns the keyword that ended the list, if one did.
  std::string_view read_list(std::vector<Piece>& pieces, bool dot_is_root) {
    const std::size_t variables = variables_.size();
    std::string_view closer;
    while (!rest_.empty() && closer.empty() && read_text(pieces)) {
      dot_is_root_ = dot_is_root;
      if (accept("end") || accept("else")) {
        closer = text_.substr(0, text_.size() - rest_.size()).ends_with("end") ? "end" : "else";
      } else if (accept("/*")) {
        rest_.remove_prefix(std::min(rest_.find("*/"), rest_.size()));
        accept("*/") ? close_action() : refuse("the comment is not closed");
      } else {
        pieces.push_back(read_action());
      }
    }
    variables_.resize(variables);
    return closer;
  }

  // Returns whether an action follows.
  bool read_text(std::vector<Piece>& pieces) {
    const auto open = rest_.find("{{");
    std::string_view text = rest_.substr(0, open);
    rest_.remove_prefix(open == std::string_view::npos ? rest_.size() : open + 2);
    if (rest_.size() > 1 && rest_.front() == '-' && spaces.contains(rest_[1])) {
      rest_.remove_prefix(1);
      text = text.substr(0, text.find_last_not_of(spaces) + 1);
    }
    pieces.push_back({.text = std::string(text)});
    return open != std::string_view::npos;
  }

  Piece read_action() {
    using enum Piece::Kind;
    skip_spaces();
    Piece piece{.kind = Print, .text = position()};
    for (const auto& [keyword, kind] : {std::pair{"if", If}, std::pair{"range", Range}, std::pair{"with", With}}) {
      piece.kind = piece.kind == Print && accept(keyword) ? kind : piece.kind;
    }
    const std::size_t outer_variables = variables_.size();
    const bool assigns = read_variables(piece);
    piece.pipeline = read_pipeline();
    close_action();
    variables_.insert(variables_.end(), piece.variables.begin(), piece.variables.end());
    if (piece.kind == Print) {
      const auto kind = assigns ? Assign : Declare;
      piece.kind = piece.variables.empty() ? Print : kind;
    } else {
      read_branches(piece);
      variables_.resize(outer_variables);
    }
    return piece;
  }

  // Returns whether they are assigned to, and not declared.
  bool read_variables(Piece& piece) {
    const std::string_view before = rest_;
    while (piece.variables.size() < (piece.kind == Piece::Kind::Range ? 2U : 1U) &&
           (piece.variables.empty() || accept(",")) && accept("$")) {
      piece.variables.push_back("$" + read_name());
    }
    if (!piece.variables.empty() && accept(":=")) {
      return false;
    }
    if (piece.kind == Piece::Kind::Print && !piece.variables.empty() && accept("=")) {
      require_variable(piece.variables.front());
      return true;
    }
    piece.variables.clear();
    rest_ = before;
    return false;
  }

  void read_branches(Piece& piece) {
    if (++depth_ > deepest) {
      refuse("it is nested too deeply");
    }
    const bool was_root = dot_is_root_;
    std::string_view closer = read_list(piece.body, was_root && piece.kind == Piece::Kind::If);
    dot_is_root_ = was_root;
    if (skip_spaces(); closer == "else" && (peek_name() == "if" || peek_name() == "with")) {
      piece.otherwise.push_back(read_action());  // It shares this one's end.
    } else {
      if (closer == "else") {
        close_action();
        closer = read_list(piece.otherwise, was_root);
      }
      closer == "end" ? close_action() : refuse(fmt::format("the block at {} has no end", piece.text));
    }
    --depth_;
  }

  std::vector<Command> read_pipeline() {
    std::vector<Command> pipeline;
    for (bool more = true; more; more = accept("|")) {
      Command& command = pipeline.emplace_back();
      for (skip_spaces();
           !rest_.empty() && !std::string_view("|)}").contains(rest_.front()) && !rest_.starts_with("-}}");
           skip_spaces()) {
        command.push_back(read_operand());
      }
      check_call(command, pipeline.size() > 1);
    }
    return pipeline;
  }

  void check_call(const Command& command, bool is_piped) {
    if (command.empty()) {
      refuse("a value is missing");
      return;
    }
    const std::size_t count = command.size() - (is_piped ? 0 : 1);
    const Operand& first = command.front();
    if (const Function* function = first.kind == Operand::Kind::Function ? find_function(first.name) : nullptr) {
      if (count < function->fewest || count > function->most) {
        refuse(fmt::format("{} cannot take {}", first.name, count_of(count, "argument")));
      }
    } else if (count > 0 && first.fields.empty()) {
      refuse("only a function or a method takes arguments");
    }
  }

  Operand read_operand() {
    Operand operand;
    if (rest_.front() == '"' || rest_.front() == '`') {
      operand.literal = json::string(read_string());
    } else if (rest_.front() == '-' || std::isdigit(static_cast<unsigned char>(rest_.front())) != 0) {
      const std::string sign = accept("-") ? "-" : "";
      const auto number = parse_integer(sign + read_name());
      operand.literal = number.value_or(0);
      if (!number || rest_.starts_with('.')) {
        refuse("only whole decimal numbers are supported");
      }
    } else if (accept("(")) {
      operand = read_group();
    } else if (rest_.front() == '.' || rest_.front() == '$') {
      operand = {.kind = Operand::Kind::Variable, .name = accept("$") ? "$" + read_name() : "."};
      require_variable(operand.name);
    } else {
      operand = read_word();
    }
    read_fields(operand);
    return operand;
  }

  Operand read_group() {
    if (++depth_ > deepest) {
      refuse("it is nested too deeply");
    }
    Operand operand{.kind = Operand::Kind::Group, .pipeline = read_pipeline()};
    if (--depth_; !accept(")")) {
      refuse("a bracket is not closed");
    }
    return operand;
  }

  Operand read_word() {
    const std::string word(peek_name());
    if (word != "true" && word != "false" && word != "nil" && find_function(word) == nullptr) {
      refuse(fmt::format("\"{}\" is not supported", excerpt(word.empty() ? rest_.substr(0, 1) : word, 60)));
    }
    read_name();
    if (find_function(word) != nullptr) {
      return {.kind = Operand::Kind::Function, .name = word};
    }
    return {.literal = word == "nil" ? json::value() : json::value(word == "true")};
  }

  void read_fields(Operand& operand) {
    const bool from_root = operand.name == "$" || (operand.name == "." && dot_is_root_);
    while (rest_.starts_with('.')) {
      rest_.remove_prefix(1);
      const std::string field(peek_name());
      const JsonView owner =
          from_root && operand.fields.size() == 1 ? JsonView(root_.at(operand.fields.front())) : JsonView();
      const bool unknown_field = from_root && operand.fields.empty() && !root_.contains(field);
      if (!field.empty() && (unknown_field || (time_of(owner.copy()) && !is_time_method(field)))) {
        refuse(fmt::format("there is no field or method \"{}\"", excerpt(field, 60)));
      } else if (!field.empty()) {
        operand.fields.push_back(read_name());
      }
    }
  }

  void require_variable(const std::string& name) {
    if (name != "." && name != "$" && std::ranges::count(variables_, name) == 0) {
      refuse(fmt::format("{} is not declared", excerpt(name, 60)));
    }
  }

  std::string read_string() {
    const char quote = rest_.front();
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote) {
      end += quote == '"' && rest_[end] == '\\' ? 2 : 1;
    }
    const auto value = quote == '"' ? parse_json(rest_.substr(0, end + 1)) : json::value(rest_.substr(1, end - 1));
    if (end >= rest_.size() || !value) {
      refuse("the string is not closed, or has an escape that JSON lacks");
      return "";
    }
    rest_.remove_prefix(end + 1);
    return JsonView(*value).text();
  }

  std::string_view text_;
  std::string_view rest_;
  const json::object& root_;
  std::vector<std::string> variables_;
  bool dot_is_root_ = true;
  int depth_ = 0;
  std::string mistake_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Result<std::vector<Piece>> parse(std::string_view text, const json::object& root) { return Parser(text, root).parse(); }

}  // namespace lifeboat::templates
