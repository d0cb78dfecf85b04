#pragma once

#include "core/admission/admission.hpp"

// Which nodes of a Maintenance begin now. Each is then admitted a second time, as a drain like any other.
namespace lifeboat {

// `taken` are the nodes that earlier Maintenances have just been given, and gets this one's too.
MaintenanceAdmission admit_maintenance(MaintenanceLoad load, const std::vector<Pause>& pauses,
                                       std::set<const Node*>& taken);

}  // namespace lifeboat
