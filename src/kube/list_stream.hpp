#pragma once

#include <functional>
#include <memory>

#include "runtime/json.hpp"
#include "runtime/non_copyable.hpp"

// A list can be hundreds of megabytes, of which Lifeboat keeps a few fields of each item.
namespace lifeboat::kube {

// Of one object, in a list or a watch. etcd itself takes 1.5 MiB.
constexpr std::size_t max_object_bytes = 4UZ << 20U;

// Hands on the items of a list as its body arrives, and holds only one at a time.
class ListStream : NonCopyable {
 public:
  explicit ListStream(std::function<void(JsonView)> take);
  ~ListStream();

  Result<> feed(std::string_view piece);
  // The list, with no items in it.
  Result<json::value> finish();

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
};

}  // namespace lifeboat::kube
