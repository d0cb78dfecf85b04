#pragma once

#include <string>

#include "core/model/account.hpp"
#include "store/stored_fields.hpp"

// An Account's fields are the same in a record, on a notice and in an Evacuation's spec.
namespace lifeboat::store {

Account decode_account(JsonView object);
// Over the fields that `writer` has. Empty if it has not begun.
std::string encode_account(stored_fields::Writer writer, const Account& account);

}  // namespace lifeboat::store
