#include "compat/nth/templates/render.hpp"

#include <algorithm>
#include <utility>

#include "compat/nth/templates/printing.hpp"
#include "compat/nth/templates/syntax.hpp"
#include "core/base/find.hpp"
#include "core/base/text.hpp"

namespace lifeboat::templates {
namespace {

// A rendering has the process's one thread to itself. Work is counted in bytes that are handled.
constexpr std::size_t max_work = 32UZ << 20U;
constexpr std::size_t work_of_step = 64;
constexpr int deepest_call = 100;

// NOLINTBEGIN(misc-no-recursion): `deepest_call` bounds how deep templates call each other, and the parser the rest.
// After the first error every value is nil, and nothing more is run.
class Renderer {
 public:
  Renderer(std::string_view text, const Program& program, Context& context)
      : text_(text), program_(program), context_(context) {}

  Result<std::vector<Printed>> render(const Value& data) && {
    run_template(program_.main, data);
    return first_error_.empty() ? Result<std::vector<Printed>>(std::move(output_)) : fail("{}", first_error_);
  }

 private:
  using Kind = Piece::Kind;
  using Variables = std::vector<std::pair<std::string, Value>>;

  Value refuse(std::string_view why) {
    set_if_empty(first_error_, fmt::format("{}: {}", position_in(text_, offset_), why));
    return {};
  }

  bool spend(std::size_t work) {
    work_ += work + work_of_step;
    if (work_ > max_work) {
      refuse("it takes too many steps");
    }
    return first_error_.empty();
  }

  // A dictionary can have grown since it was last looked at.
  bool can_handle(std::span<const Value> values) {
    std::size_t weight = 0;
    for (auto value = values.begin(); value != values.end() && weight <= max_output_bytes; ++value) {
      weight += weight_of(*value);
    }
    if (weight > max_output_bytes) {
      refuse("a value is too large, or holds itself");
    }
    return spend(weight);
  }

  void run_template(const std::vector<Piece>& pieces, const Value& dot) {
    Variables outer = std::exchange(variables_, {{"$", dot}, {".", dot}});
    run(pieces);
    variables_ = std::move(outer);
  }

  void run(const std::vector<Piece>& pieces) {
    if (++depth_ > deepest_call) {
      refuse("templates call each other too deeply");
    }
    for (auto piece = pieces.begin(); piece != pieces.end() && !jump_ && spend(0); ++piece) {
      offset_ = piece->offset;
      run_piece(*piece);
    }
    --depth_;
  }

  void run_piece(const Piece& piece) {
    if (piece.kind == Kind::Text) {
      write({.text = piece.text});
    } else if (piece.kind == Kind::Action) {
      run_action(piece.pipeline);
    } else if (piece.kind == Kind::Break || piece.kind == Kind::Continue) {
      jump_ = piece.kind;
    } else if (piece.kind != Kind::Template) {
      const std::size_t outer = variables_.size();
      piece.kind == Kind::Range ? run_range(piece) : run_branch(piece);
      variables_.resize(outer);
    } else if (const auto called = program_.defined.find(piece.text); called != program_.defined.end()) {
      run_template(called->second, evaluate(piece.pipeline));
    } else {
      refuse(fmt::format("there is no template \"{}\"", excerpt(piece.text, 60)));
    }
  }

  void write(Printed printed) {
    bytes_ += printed.text.size();
    if (bytes_ > max_output_bytes) {
      refuse(fmt::format("it gives more than {} bytes", max_output_bytes));
    } else if (printed.is_value || !printed.text.empty()) {
      output_.push_back(std::move(printed));
    }
  }

  void run_action(const Pipeline& pipeline) {
    const Value value = evaluate(pipeline);
    if (!pipeline.variables.empty() || !can_handle({&value, 1})) {
      return;
    }
    const Operand& last = pipeline.commands.back().front();
    const bool is_call = last.kind == Operand::Kind::Function && last.fields.empty();
    const auto yields = is_call ? find_function(last.name)->yields : Function::Yields::Text;
    const bool is_bare = value.as<bool>() != nullptr || value.as<double>() != nullptr ||
                         (value.as<Integer>() != nullptr && !name_of(*value.as<Integer>()));
    write({.text = value.is_nil() ? "<no value>" : text_of(value),
           .is_value = true,
           .yields = is_bare ? Function::Yields::Json : yields});
  }

  void run_branch(const Piece& piece) {
    const Value value = evaluate(piece.pipeline);
    if (is_true(value) && piece.kind == Kind::With) {
      variables_.emplace_back(".", value);
    }
    run(is_true(value) ? piece.body : piece.otherwise);
  }

  void run_range(const Piece& piece) {
    const Value value = evaluate(piece.pipeline);
    std::vector<std::pair<Value, Value>> turns;
    if (const Dict* dict = value.dict(); dict != nullptr && can_handle({&value, 1})) {
      turns.assign(dict->entries.begin(), dict->entries.end());
    } else if (const Items* items = value.items(); items != nullptr && can_handle({&value, 1})) {
      std::ranges::for_each(*items, [&](const Value& item) { turns.emplace_back(int_value(turns.size()), item); });
    } else if (const auto* count = value.as<Integer>()) {
      while (std::ssize(turns) < count->value && spend(sizeof(Value))) {
        turns.emplace_back(int_value(turns.size()), int_value(turns.size()));
      }
    } else if (!value.is_nil()) {
      refuse("range needs a list, a map or a number");
    }
    run_turns(piece, turns);
  }

  void run_turns(const Piece& piece, const std::vector<std::pair<Value, Value>>& turns) {
    const std::vector<std::string>& names = piece.pipeline.variables;
    const std::size_t outer = variables_.size();
    for (auto turn = turns.begin(); turn != turns.end() && spend(0); ++turn) {
      for (const std::string& name : names) {
        variable(name) = &name == &names.back() ? turn->second : turn->first;
      }
      variables_.emplace_back(".", turn->second);
      run(piece.body);
      variables_.resize(outer);
      if (std::exchange(jump_, std::nullopt) == Kind::Break) {
        return;
      }
    }
    if (turns.empty()) {
      run(piece.otherwise);
    }
  }

  // The parser lets one through that was declared in a branch that has not run.
  Value& variable(const std::string& name) {
    const auto found = std::ranges::find_if(variables_.rbegin(), variables_.rend(),
                                            [&](const auto& each) { return each.first == name; });
    spend(static_cast<std::size_t>(found - variables_.rbegin()));
    if (found == variables_.rend()) {
      refuse(fmt::format("{} is not declared", excerpt(name, 60)));
      return variables_.front().second;
    }
    return found->second;
  }

  Value evaluate(const Pipeline& pipeline) {
    Value value;
    for (const Command& command : pipeline.commands) {
      Items arguments;
      for (std::size_t index = 1; index < command.size() && !is_decided(command.front(), arguments); ++index) {
        arguments.push_back(evaluate_operand(command[index], {}));
      }
      if (&command != &pipeline.commands.front()) {
        arguments.push_back(value);
      }
      value = evaluate_operand(command.front(), arguments);
    }
    for (const std::string& name : pipeline.variables) {
      (pipeline.assigns ? variable(name) : variables_.emplace_back(name, Value()).second) = value;
    }
    return value;
  }

  // `and` and `or` look no further than they need to.
  static bool is_decided(const Operand& function, const Items& arguments) {
    return !arguments.empty() && function.name == (is_true(arguments.back()) ? "or" : "and");
  }

  Value evaluate_operand(const Operand& operand, const Items& arguments) {
    Value value = operand.literal;
    if (operand.kind == Operand::Kind::Function) {
      value = call(operand.name, *find_function(operand.name), operand.fields.empty() ? arguments : Items());
    } else if (operand.fields.empty() && !arguments.empty()) {
      return refuse("only a function or a method takes arguments");
    } else if (operand.kind != Operand::Kind::Literal) {
      value = operand.kind == Operand::Kind::Group ? evaluate(operand.group) : variable(operand.name);
    }
    for (const std::string& field : operand.fields) {
      value = field_of(value, field, &field == &operand.fields.back() ? arguments : Items());
    }
    return spend(value.as<std::string>() != nullptr ? value.as<std::string>()->size() : 0) ? value : Value();
  }

  Value field_of(const Value& owner, const std::string& name, Items arguments) {
    if (const Function* method = find_method(owner, name)) {
      arguments.insert(arguments.begin(), owner);
      return call(name, *method, arguments);
    }
    const Dict* dict = owner.dict();
    if (dict != nullptr && dict->entries.contains(name)) {
      return arguments.empty() ? dict->entries.at(name) : refuse("only a function or a method takes arguments");
    }
    const bool may_be_missing = owner.is_nil() || (dict != nullptr && dict->type != Dict::Type::Struct);
    return may_be_missing ? Value() : refuse(fmt::format("there is no field or method \"{}\"", excerpt(name, 60)));
  }

  Value call(const std::string& name, const Function& function, const Items& arguments) {
    if (arguments.size() < function.fewest || arguments.size() > function.most) {
      return refuse(fmt::format("{} has the wrong number of arguments", name));
    }
    if (!can_handle(arguments)) {
      return {};
    }
    Call call(arguments, context_, name.starts_with("must"));
    const Value result = function.call(call);
    if (!call.first_error.empty()) {
      return refuse(fmt::format("{}: {}", name, call.first_error));
    }
    return can_handle({&result, 1}) ? result : Value();
  }

  std::string_view text_;
  const Program& program_;
  Context& context_;
  Variables variables_;
  std::vector<Printed> output_;
  std::optional<Kind> jump_;
  std::size_t offset_ = 0;
  std::size_t bytes_ = 0;
  std::size_t work_ = 0;
  int depth_ = 0;
  std::string first_error_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Result<std::vector<Printed>> render(std::string_view text, const Value& data, Context& context) {
  const auto program = parse(text);
  return program ? Renderer(text, *program, context).render(data) : std::unexpected(program.error());
}

}  // namespace lifeboat::templates
