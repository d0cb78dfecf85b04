#pragma once

#include "core/report/evacuation.hpp"
#include "store/field_codec.hpp"

// The field table of each stored format. docs/notices.md describes the fields, and every later release must read what
// these write.
namespace lifeboat::store {

void fields(FieldCodec& field, Notice& notice);
void fields(FieldCodec& field, Record& record);
void fields(FieldCodec& field, Operation& operation);
void fields(FieldCodec& field, Evacuation& evacuation);

// The objects that more than one format has.
void fields(FieldCodec& field, EvacuatorId& evacuator);
void fields(FieldCodec& field, DrainHistory& history);
void fields(FieldCodec& field, SettlingDrain& settling_drain);
void fields(FieldCodec& field, Settling& settling);
void fields(FieldCodec& field, AwaitedWorkload& awaited);

template <class Names>
std::vector<std::string_view> to_vector(const Names& names) {
  return {names.begin(), names.end()};
}

template <>
inline std::vector<std::string_view> stored_names<Action>() {
  return to_vector(action_names);
}

}  // namespace lifeboat::store
