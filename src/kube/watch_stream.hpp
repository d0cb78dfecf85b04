#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "runtime/json.hpp"

// A watch is one endless reply, which arrives in pieces of any size.
namespace lifeboat::kube {

// Cuts the body of a watch into its events, which are one to a line however the pieces fall.
class WatchStream {
 public:
  using Handler = std::function<Result<>(std::string_view type, JsonView object)>;

  explicit WatchStream(Handler handler) : handler_(std::move(handler)) {}
  Result<> feed(std::string_view piece);

 private:
  Result<> take_line(std::string_view line);

  Handler handler_;
  std::string partial_;
};

}  // namespace lifeboat::kube
