#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kube/client.hpp"
#include "kube/requests.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

// A custom resource may not be installed, may be installed later, and can change the versions in which it is served.
namespace lifeboat::kube {

struct Resource {
  std::string group;
  std::vector<std::string> versions;  // Most wanted first.
  std::string name;                   // Its plural, or its kind.

  [[nodiscard]] std::string text() const { return name + "." + group; }
};

struct Served {
  std::string api_version;
  std::string plural;

  // Of its objects in that namespace, or with none in all.
  [[nodiscard]] std::string path(const std::string& namespace_name) const {
    return path_of(api_version, namespace_name, plural);
  }
  bool operator==(const Served&) const = default;
};

// In the first of its versions that the server has, if any.
Task<ApiResult<std::optional<Served>>> discover(Client& client, Resource resource);

// Keeps asking, and tells of the first answer and of each that differs.
class Discovery : NonCopyable {
 public:
  struct Pace {
    bool is_expected = false;  // Its absence is a fault.
    Duration while_absent = 10min;
  };
  using Listener = std::function<void(const std::optional<Served>&)>;

  Discovery(Client& client, const Log& log, Resource resource, Pace pace, Listener on_change);

  [[nodiscard]] const Resource& resource() const { return resource_; }
  [[nodiscard]] bool has_answer() const { return answer_.has_value(); }
  [[nodiscard]] std::optional<Served> served() const { return answer_.value_or(std::nullopt); }
  // Why there has been no answer, once a call has failed.
  [[nodiscard]] const std::string& read_error() const { return problem_; }
  // It may have been installed since.
  void rediscover() { rediscover_.notify(); }
  // It may have been removed since.
  void confirm() { confirm_.notify(); }

 private:
  Task<> run();

  Client& client_;
  Resource resource_;
  Pace pace_;
  Listener on_change_;
  std::optional<std::optional<Served>> answer_;
  std::string problem_;
  FailureLog failures_;
  Signal rediscover_{client_.loop()};
  Signal confirm_{client_.loop()};
  TaskGroup tasks_{client_.loop()};
};

}  // namespace lifeboat::kube
