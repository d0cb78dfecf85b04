#pragma once

#include "core/maintenance/node_record.hpp"
#include "core/model/repair_policy.hpp"
#include "core/report/evacuation.hpp"
#include "store/field_codec.hpp"

// The field table of each stored format. docs/notices.md describes the fields, and every later release must read what
// these write.
namespace lifeboat::store {

void fields(FieldCodec& field, Notice& notice);
void fields(FieldCodec& field, Record& record);
void fields(FieldCodec& field, Operation& operation);
void fields(FieldCodec& field, Evacuation& evacuation);
void fields(FieldCodec& field, Detachment& detachment);
void fields(FieldCodec& field, ExternalDrain& drain);
void fields(FieldCodec& field, ReplacementHistory& replacements);
void fields(FieldCodec& field, NodeRecord& record);

// The objects that more than one format has.
void fields(FieldCodec& field, EvacuatorId& evacuator);
void fields(FieldCodec& field, DrainHistory& history);
void fields(FieldCodec& field, WorkloadId& id);
void fields(FieldCodec& field, SettlingDrain& settling_drain);
void fields(FieldCodec& field, Settling& settling);
void fields(FieldCodec& field, AwaitedWorkload& awaited);

using Names = std::span<const std::string_view>;
// clang-format off
template <> inline constexpr Names stored_names<Action> = action_names;
template <> inline constexpr Names stored_names<AtDeadline> = at_deadline_names;
template <> inline constexpr Names stored_names<Awaited> = awaited_names;
template <> inline constexpr Names stored_names<Behavior> = behavior_names;
template <> inline constexpr Names stored_names<BlockReason> = block_reason_names;
template <> inline constexpr Names stored_names<HoldReason> = hold_reason_names;
template <> inline constexpr Names stored_names<NoticeKind> = notice_kind_names;
template <> inline constexpr Names stored_names<Operation::Phase> = operation_phase_names;
template <> inline constexpr Names stored_names<Role> = role_names;
template <> inline constexpr Names stored_names<Stage> = stage_names;
template <> inline constexpr Names stored_names<StepKind> = step_kind_names;
// clang-format on

}  // namespace lifeboat::store
