#pragma once

#include <string>
#include <string_view>

#include "core/base/result.hpp"

// What the API server asks a validating webhook about an eviction, and what it takes for an answer.
namespace lifeboat::store {

struct EvictionReview {
  std::string uid;  // Of the review.
  std::string user;
  std::string namespace_name;
  std::string pod_name;
  std::string pod_uid;  // Empty if the evictor takes any pod of that name.
  bool is_dry_run = false;
  bool is_own = false;
  bool is_check = false;
};

// Fails on anything but the review of an eviction.
Result<EvictionReview> decode_eviction_review(std::string_view body);
// An empty `refusal` lets the eviction through. Any other is a 429, after which every drainer tries again.
std::string encode_review_answer(const EvictionReview& review, std::string_view refusal);

}  // namespace lifeboat::store
