#pragma once

#include <string>
#include <string_view>

namespace lifeboat::kube {

// Requests that hang or are throttled together have one class: the method and the resource, such as
// "PATCH nodes/status". A write to a pod adds its namespace, since that is what tenants' webhooks select on.
std::string class_of(std::string_view method, std::string_view path);

}  // namespace lifeboat::kube
