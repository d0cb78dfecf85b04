#include "cli/status/operation_view.hpp"

#include "core/maintenance/maintenance.hpp"
#include "core/operation/operation_change.hpp"

namespace lifeboat::cli {
namespace {

std::string_view kind_of(const Operation& operation) { return operation.is_repair() ? "RepairPolicy" : "Maintenance"; }

std::string_view phase_of(const Operation& operation) {
  using enum Operation::Phase;
  const bool is_out_of_steps = operation.is_repair() && (operation.phase == Failed || operation.phase == Held);
  return is_out_of_steps && !operation.unhealthy.healthy_since ? "OutOfSteps" : describe_phase(operation);
}

}  // namespace

const Operation* holding_operation(const Node& node) {
  return find_pointer(node.operations, [&](const Operation& each) { return notice_of(node, each) != nullptr; });
}

std::string_view phase_beyond_drain(const Node& node) {
  if (node.is_fenced()) {
    return "Fenced";
  }
  const Operation* operation = holding_operation(node);
  if (operation == nullptr || (!operation->is_repair() && operation->phase == Operation::Phase::Held)) {
    return "";
  }
  if (operation->unhealthy.healthy_since && !operation->is_at_steps()) {
    return "Recovering";
  }
  return operation->phase > Operation::Phase::Draining ? phase_of(*operation) : "";
}

std::string describe_operation(const Operation& operation) {
  std::string text = fmt::format("{} {}", kind_of(operation), operation.spec_name);
  text += operation.is_repair() ? ", for " + operation.unhealthy.condition : "";
  text += operation.steps_taken.empty() ? "" : ". Tried: " + join(operation.steps_taken, ", ");
  text += operation.waiting_for.empty() ? "" : ". Waiting, since " + operation.waiting_for;
  return text + (operation.failure.empty() ? "" : ". Failed, since " + operation.failure);
}

json::value operation_json(const Operation* operation) {
  if (operation == nullptr) {
    return nullptr;
  }
  return json::object{{"kind", kind_of(*operation)},
                      {"name", operation->spec_name},
                      {"phase", phase_of(*operation)},
                      {"condition", operation->unhealthy.condition},
                      {"stepsTaken", to_array(operation->steps_taken)},
                      {"waitingFor", operation->waiting_for},
                      {"failure", operation->failure}};
}

}  // namespace lifeboat::cli
