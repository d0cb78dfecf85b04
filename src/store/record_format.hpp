#pragma once

#include <expected>
#include <optional>
#include <string>

#include "store/stored_fields.hpp"

// The record, lifeboat.sh/evacuation. Release 0.1 reads only the marks and the milestones, and keeps the rest without
// knowing it, which is why all of it is still version 1. The rest is read leniently: damage to the terms must not cost
// the list of what to undo, and what cannot be read counts as the milder choice.
namespace lifeboat::store {

std::expected<Record, Unreadable> decode_record(const std::string& stored);

std::optional<EvacuatorId> decode_evacuator(JsonView object);
stored_fields::Writer write_evacuator(stored_fields::Writer writer, const EvacuatorId& evacuator);

}  // namespace lifeboat::store
