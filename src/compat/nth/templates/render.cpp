#include "compat/nth/templates/render.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compat/nth/templates/functions.hpp"
#include "compat/nth/templates/syntax.hpp"
#include "core/base/text.hpp"
#include "net/url.hpp"

namespace lifeboat::templates {
namespace {

using Yields = Function::Yields;
constexpr int most_steps = 100'000;

// NOLINTBEGIN(misc-no-recursion): the parser bounds how deep pieces and groups nest.
class Renderer {
 public:
  Renderer(const json::object& data, Escaping escaping, Time now)
      : escaping_(escaping), now_(now), variables_{{"$", data}, {".", data}} {}

  Result<std::string> render(const std::vector<Piece>& pieces) && {
    const auto done = run(pieces);
    return done ? Result<std::string>(std::move(output_)) : std::unexpected(done.error());
  }

 private:
  Result<> run(const std::vector<Piece>& pieces) {
    const std::size_t outer = variables_.size();
    for (const Piece& piece : pieces) {
      if (++steps_ > most_steps || output_.size() > max_output_bytes) {
        return fail("it takes too many steps, or gives more than {} bytes", max_output_bytes);
      }
      if (piece.kind == Piece::Kind::Text) {
        write_literal(piece.text);
      } else if (auto done = act(piece); !done) {
        return done;
      }
    }
    variables_.resize(outer);
    return {};
  }

  Result<> act(const Piece& piece) {
    const auto value = evaluate(piece.pipeline);
    if (!value) {
      return fail_while(piece.text, value.error());
    }
    if (piece.kind == Piece::Kind::Print) {
      const Operand& last = piece.pipeline.back().front();
      write_value(*value, last.kind == Operand::Kind::Function && last.fields.empty() ? find_function(last.name)->yields
                                                                                      : Yields::Text);
    } else if (piece.kind == Piece::Kind::Declare) {
      variables_.emplace_back(piece.variables.front(), *value);
    } else if (piece.kind == Piece::Kind::Assign) {
      variable(piece.variables.front()) = *value;
    } else {
      return piece.kind == Piece::Kind::Range && is_true(*value) ? run_range(piece, *value)
                                                                 : run_branch(piece, nullptr, *value);
    }
    return {};
  }

  Result<> run_branch(const Piece& piece, const json::value* key, const json::value& value) {
    const std::size_t outer = variables_.size();
    const bool taken = key != nullptr || is_true(value);
    for (const std::string& name : piece.variables) {
      variables_.emplace_back(name, key != nullptr && &name != &piece.variables.back() ? *key : value);
    }
    if (taken && piece.kind != Piece::Kind::If) {
      variables_.emplace_back(".", value);
    }
    auto done = run(taken ? piece.body : piece.otherwise);
    variables_.resize(outer);
    return done;
  }

  Result<> run_range(const Piece& piece, const json::value& value) {
    if (!value.is_structured() || time_of(value)) {
      return fail("{}: range needs a list or a map", piece.text);
    }
    auto keys = JsonView(value).keys();
    std::ranges::sort(keys);
    Result<> done;
    for (std::size_t index = 0; done && index < (value.is_array() ? value.get_array().size() : keys.size()); ++index) {
      const json::value key =
          value.is_array() ? json::value(static_cast<std::int64_t>(index)) : json::value(keys[index]);
      done = run_branch(piece, &key, value.is_array() ? value.at(index) : value.at(keys[index]));
    }
    return done;
  }

  json::value& variable(const std::string& name) {
    return std::ranges::find(std::views::reverse(variables_), name, &std::pair<std::string, json::value>::first)
        ->second;
  }

  Result<json::value> evaluate(const std::vector<Command>& pipeline) {
    Result<json::value> value;
    for (const Command& command : pipeline) {
      json::array arguments;
      for (std::size_t index = 1; index < command.size() && !is_decided(command.front(), arguments); ++index) {
        auto argument = evaluate_operand(command[index], {});
        if (!argument) {
          return argument;
        }
        arguments.emplace_back(std::move(*argument));
      }
      if (&command != &pipeline.front()) {
        arguments.emplace_back(std::move(*value));
      }
      if (value = evaluate_operand(command.front(), arguments); !value) {
        break;
      }
    }
    return value;
  }

  // `and` and `or` look no further than they need to.
  static bool is_decided(const Operand& function, const json::array& arguments) {
    return !arguments.empty() && function.name == (is_true(arguments.back()) ? "or" : "and");
  }

  Result<json::value> evaluate_operand(const Operand& operand, const json::array& arguments) {
    Result<json::value> value = operand.literal;
    if (operand.kind == Operand::Kind::Function) {
      value = call(*find_function(operand.name), operand.fields.empty() ? arguments : json::array());
    } else if (operand.kind != Operand::Kind::Literal) {
      value = operand.kind == Operand::Kind::Group ? evaluate(operand.pipeline) : variable(operand.name);
    }
    for (const std::string& field : operand.fields) {
      if (const auto time = value ? time_of(*value) : std::nullopt) {
        value = call_time_method(*time, field, &field == &operand.fields.back() ? arguments : json::array());
      } else if (value) {
        value = value->is_object() ? Result<json::value>(JsonView(*value)[field].copy())
                                   : fail("that value has no field \"{}\"", field);
      }
    }
    return value;
  }

  [[nodiscard]] Result<json::value> call(const Function& function, const json::array& arguments) const {
    if (arguments.size() < function.fewest) {
      return fail("{} needs arguments", function.name);
    }
    auto value = function.call(arguments, now_);
    // A loop that feeds a result back in could otherwise grow it, or nest it, without end.
    if (const std::string encoded = value ? to_json(*value) : "0";
        encoded.size() > max_output_bytes || !parse_json(encoded)) {
      value = fail("the result is too large, or is not UTF-8");
    }
    return value ? value : fail_while(function.name, value.error());
  }

  void write_literal(std::string_view text) {
    for (const char c : text) {
      in_string_ = in_string_ != (c == '"' && !after_backslash_);
      after_backslash_ = c == '\\' && !after_backslash_;
    }
    output_ += text;
  }

  void write_value(const json::value& value, Yields yields) {
    const std::string text = value.is_null() ? "<no value>" : text_of(value);
    const std::string quoted = to_json(json::value(text));
    const bool is_json =
        escaping_ == Escaping::Json && (in_string_ || trim(output_).starts_with('{') || trim(output_).starts_with('['));
    if (escaping_ == Escaping::Form && yields != Yields::UrlText) {
      output_ += net::url_encode(text);
    } else if (!is_json) {
      output_ += text;
    } else if (in_string_) {
      output_.append(after_backslash_ ? "\\" : "");
      after_backslash_ = false;
      output_ += yields == Yields::JsonStringContent ? text : quoted.substr(1, quoted.size() - 2);
    } else {
      output_ += yields == Yields::Json || value.is_number() || value.is_bool() ? text : quoted;
    }
  }

  Escaping escaping_;
  Time now_;
  std::vector<std::pair<std::string, json::value>> variables_;
  std::string output_;
  bool in_string_ = false;
  bool after_backslash_ = false;
  int steps_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Result<std::string> render(std::string_view text, const json::object& data, Escaping escaping, Time now) {
  const auto pieces = parse(text, data);
  return pieces ? Renderer(data, escaping, now).render(*pieces) : std::unexpected(pieces.error());
}

}  // namespace lifeboat::templates
