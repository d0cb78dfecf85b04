#include "store/visit_format.hpp"

#include "core/model/node.hpp"
#include "store/stored_fields.hpp"

namespace lifeboat::store {

Visit decode_visit(std::string uid, const std::string& stored) {
  stored_fields::Reader reader(uid, stored);
  const auto phase = parse_in<Visit::Phase>(visit_phase_names, reader.text("phase"));
  const std::string step = reader.text("step");
  if (!phase || (!step.empty() && !parse_step_kind(step))) {
    reader.blame_later_release(R"(it has an unknown "phase" or "step")");
  }
  auto visit = reader.result(Visit{.uid = uid,
                                   .maintenance = excerpt(reader.text("maintenance")),
                                   .controller = reader.text("controller"),
                                   .phase = phase.value_or(Visit::Phase::Failed),

                                   .only_cordons = reader.flag("cordonOnly"),
                                   .only_reboots = reader.flag("rebootOnly"),
                                   .force = reader.flag("force"),
                                   .makes_room = reader.flag("makeRoom"),
                                   .replaces_first = reader.flag("replaceFirst"),
                                   .began = reader.time("began").value_or(Time{}),
                                   .return_timeout = reader.duration("returnTimeout").value_or(0s),
                                   .steps_left = reader.list("stepsLeft").texts(),
                                   .step = parse_step_kind(step),
                                   .step_name = excerpt(reader.text("stepName")),
                                   .step_began = reader.time("stepBegan"),
                                   .boot_id = reader.text("bootID"),
                                   .step_taken = reader.flag("stepTaken"),
                                   .is_touched = reader.flag("touched"),
                                   .until = reader.time("until"),
                                   .cause = reader.time("cause"),
                                   .ended = reader.time("ended"),
                                   .failure = excerpt(reader.text("failure"), 600),
                                   .stays_cordoned = reader.flag("staysCordoned"),
                                   .is_skipped = reader.flag("skipped"),
                                   .stored = stored});
  if (visit) {
    return std::move(*visit);
  }
  return {.uid = std::move(uid),
          .phase = Visit::Phase::Failed,
          .failure = "its record cannot be read: " + visit.error().why};
}

std::string encode_visit(const Visit& visit) {
  stored_fields::Writer writer(visit.stored);
  writer.version();
  writer.text("maintenance", visit.maintenance);
  writer.text("controller", visit.controller);
  writer.text("phase", name_in(visit_phase_names, visit.phase));
  writer.time("began", visit.began);
  writer.flag("cordonOnly", visit.only_cordons);
  writer.flag("rebootOnly", visit.only_reboots);
  writer.flag("force", visit.force);
  writer.flag("makeRoom", visit.makes_room);
  writer.flag("replaceFirst", visit.replaces_first);
  writer.duration("returnTimeout", visit.return_timeout);
  writer.list("stepsLeft", json::array(visit.steps_left.begin(), visit.steps_left.end()));
  writer.text("step", visit.step ? name_of(*visit.step) : "");
  writer.text("stepName", visit.step_name);
  writer.time("stepBegan", visit.step_began);
  writer.flag("stepTaken", visit.step_taken);
  writer.text("bootID", visit.boot_id);
  writer.flag("touched", visit.is_touched);
  writer.time("until", visit.until);
  writer.time("cause", visit.cause);
  writer.time("ended", visit.ended);
  writer.text("failure", visit.failure);
  writer.flag("staysCordoned", visit.stays_cordoned);
  writer.flag("skipped", visit.is_skipped);
  return writer.finish();
}

}  // namespace lifeboat::store
