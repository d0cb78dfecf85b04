#include "compat/nth/templates/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "compat/nth/templates/functions.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr int deepest = 32;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

// NOLINTBEGIN(misc-no-recursion): templates nest, and `deepest` bounds that.
// After the first error the rest of the text is dropped, so every loop ends by itself.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  Result<Program> parse() && {
    if (const std::string_view closer = read_list(program_.main); !closer.empty()) {
      refuse(fmt::format("{} closes nothing", closer));
    }
    return first_error_.empty() ? Result<Program>(std::move(program_)) : fail("{}", first_error_);
  }

 private:
  using Kind = Piece::Kind;

  [[nodiscard]] std::size_t offset() const { return text_.size() - rest_.size(); }

  void refuse(std::string_view why) {
    set_if_empty(first_error_, fmt::format("{}: {}", position_in(text_, offset()), why));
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

  void descend() {
    if (++depth_ > deepest) {
      refuse("it is nested too deeply");
    }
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
  std::string_view read_list(std::vector<Piece>& pieces) {
    while (!rest_.empty() && read_text(pieces)) {
      for (const std::string_view closer : {"end", "else"}) {
        if (accept(closer)) {
          return closer;
        }
      }
      if (accept("/*")) {
        rest_.remove_prefix(std::min(rest_.find("*/"), rest_.size()));
        accept("*/") ? close_action() : refuse("the comment is not closed");
      } else if (accept("define")) {
        const Piece heading{.offset = offset(), .text = read_template_name()};
        close_action();
        read_definition(heading);
      } else {
        pieces.push_back(read_action());
      }
    }
    return "";
  }

  // Returns whether an action follows.
  bool read_text(std::vector<Piece>& pieces) {
    const auto open = rest_.find("{{");
    Piece piece{.offset = offset(), .text = std::string(rest_.substr(0, open))};
    rest_.remove_prefix(open == std::string_view::npos ? rest_.size() : open + 2);
    if (rest_.size() > 1 && rest_.front() == '-' && spaces.contains(rest_[1])) {
      rest_.remove_prefix(1);
      piece.text.resize(piece.text.find_last_not_of(spaces) + 1);
    }
    if (!piece.text.empty()) {
      pieces.push_back(std::move(piece));
    }
    return open != std::string_view::npos;
  }

  Kind read_keyword() {
    constexpr auto keywords = std::to_array<std::pair<std::string_view, Kind>>({{"if", Kind::If},
                                                                                {"range", Kind::Range},
                                                                                {"with", Kind::With},
                                                                                {"template", Kind::Template},
                                                                                {"block", Kind::Template},
                                                                                {"break", Kind::Break},
                                                                                {"continue", Kind::Continue}});
    const auto* found = std::ranges::find_if(keywords, [this](const auto& each) { return accept(each.first); });
    return found == keywords.end() ? Kind::Action : found->second;
  }

  Piece read_action() {
    skip_spaces();
    const bool defines = peek_name() == "block";
    Piece piece{.offset = offset()};
    piece.kind = read_keyword();
    const bool is_jump = piece.kind == Kind::Break || piece.kind == Kind::Continue;
    if (is_jump && loops_ == 0) {
      refuse("break and continue need a range");
    }
    piece.text = piece.kind == Kind::Template ? read_template_name() : "";
    const std::size_t outer_variables = variables_.size();
    if (!is_jump && (piece.kind != Kind::Template || !is_at_end_of_command())) {
      piece.pipeline = read_pipeline(piece.kind == Kind::Range ? 2 : 1);
    }
    close_action();
    if (defines) {
      read_definition(piece);
    } else if (piece.kind == Kind::If || piece.kind == Kind::Range || piece.kind == Kind::With) {
      read_branches(piece);
      variables_.resize(outer_variables);
    }
    return piece;
  }

  std::string read_template_name() {
    skip_spaces();
    const Value name = starts_literal(rest_) ? read_literal() : Value();
    if (name.as<std::string>() == nullptr) {
      refuse("a template's name in quotes is missing");
      return "";
    }
    return *name.as<std::string>();
  }

  void close_block(const Piece& opening, std::string_view closer) {
    closer == "end"
        ? close_action()
        : refuse(first_error_.empty() ? fmt::format("the block at {} has no end", position_in(text_, opening.offset))
                                      : "");
    --depth_;
  }

  void read_definition(const Piece& heading) {
    descend();
    auto outer_variables = std::exchange(variables_, {});
    const int outer_loops = std::exchange(loops_, 0);
    std::vector<Piece> body;
    close_block(heading, read_list(body));
    program_.defined[heading.text] = std::move(body);
    variables_ = std::move(outer_variables);
    loops_ = outer_loops;
  }

  void read_branches(Piece& piece) {
    descend();
    loops_ += piece.kind == Kind::Range ? 1 : 0;
    std::string_view closer = read_list(piece.body);
    loops_ -= piece.kind == Kind::Range ? 1 : 0;
    if (skip_spaces(); closer == "else" && (peek_name() == "if" || peek_name() == "with")) {
      piece.otherwise.push_back(read_action());  // It shares this one's end.
      --depth_;
      return;
    }
    if (closer == "else") {
      close_action();
      closer = read_list(piece.otherwise);
    }
    close_block(piece, closer);
  }

  void read_variables(Pipeline& pipeline, std::size_t most) {
    const std::string_view before = rest_;
    while (pipeline.variables.size() < most && (pipeline.variables.empty() || accept(",")) && accept("$")) {
      pipeline.variables.push_back("$" + read_name());
    }
    pipeline.assigns = !pipeline.variables.empty() && accept("=");
    if (pipeline.assigns) {
      std::ranges::for_each(pipeline.variables, [this](const std::string& name) { require_variable(name); });
    } else if (pipeline.variables.empty() || !accept(":=")) {
      pipeline.variables.clear();
      rest_ = before;
    }
  }

  bool is_at_end_of_command() {
    skip_spaces();
    return rest_.empty() || std::string_view("|)}").contains(rest_.front()) || rest_.starts_with("-}}");
  }

  Pipeline read_pipeline(std::size_t max_variables) {
    Pipeline pipeline;
    read_variables(pipeline, max_variables);
    for (bool more = true; more; more = accept("|") && !is_at_end_of_command()) {
      Command& command = pipeline.commands.emplace_back();
      while (!is_at_end_of_command()) {
        command.push_back(read_operand());
      }
      if (command.empty()) {
        refuse("a value is missing");
      }
    }
    variables_.insert(variables_.end(), pipeline.variables.begin(), pipeline.variables.end());
    return pipeline;
  }

  Operand read_operand() {
    Operand operand;
    if (starts_literal(rest_)) {
      operand.literal = read_literal();
    } else if (accept("(")) {
      descend();
      operand = {.kind = Operand::Kind::Group, .group = read_pipeline(1)};
      if (--depth_; !accept(")")) {
        refuse("a bracket is not closed");
      }
    } else if (rest_.front() == '.' || rest_.front() == '$') {
      operand = {.kind = Operand::Kind::Variable, .name = accept("$") ? "$" + read_name() : "."};
      require_variable(operand.name);
    } else {
      operand = read_word();
    }
    while (rest_.starts_with('.')) {
      rest_.remove_prefix(1);
      if (std::string field = read_name(); !field.empty()) {
        operand.fields.push_back(std::move(field));
      }
    }
    return operand;
  }

  Value read_literal() {
    const auto value = take_literal(rest_);
    if (!value) {
      refuse(value.error().message);
    }
    return value.value_or(Value());
  }

  Operand read_word() {
    const std::string word(peek_name());
    if (word == "true" || word == "false" || word == "nil") {
      return {.literal = read_name() == "nil" ? Value() : Value(word == "true")};
    }
    if (find_function(word) == nullptr) {
      refuse(fmt::format("there is no function \"{}\"", excerpt(word.empty() ? rest_.substr(0, 1) : word, 60)));
    }
    return {.kind = Operand::Kind::Function, .name = read_name()};
  }

  void require_variable(const std::string& name) {
    if (name != "." && name != "$" &&
        std::ranges::find(variables_.rbegin(), variables_.rend(), name) == variables_.rend()) {
      refuse(fmt::format("{} is not declared", excerpt(name, 60)));
    }
  }

  std::string_view text_;
  std::string_view rest_;
  Program program_;
  std::vector<std::string> variables_;
  int depth_ = 0;
  int loops_ = 0;
  std::string first_error_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Result<Program> parse(std::string_view text) { return Parser(text).parse(); }

std::string position_in(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
}

}  // namespace lifeboat::templates
