#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/json.hpp"
#include "timeline.hpp"

namespace lifeboat::simulation {

// One version of an object. It never changes.
class Object {
 public:
  Object() = default;
  explicit Object(json::value value) : value_(std::make_shared<const json::value>(std::move(value))) {}

  explicit operator bool() const { return value_ != nullptr; }
  JsonView operator[](std::string_view key) const { return value_ ? JsonView(*value_)[key] : JsonView(); }
  [[nodiscard]] const json::value& value() const { return *value_; }

  [[nodiscard]] std::string name() const { return (*this)["metadata"]["name"].text(); }
  [[nodiscard]] JsonView label(std::string_view key) const { return (*this)["metadata"]["labels"][key]; }
  [[nodiscard]] JsonView annotation(std::string_view key) const { return (*this)["metadata"]["annotations"][key]; }
  [[nodiscard]] JsonView condition(std::string_view type) const;
  [[nodiscard]] std::string status_of(std::string_view type) const { return condition(type)["status"].text(); }
  [[nodiscard]] bool has_taint(std::string_view key) const;
  [[nodiscard]] bool is_deleted() const { return (*this)["metadata"]["deletionTimestamp"].exists(); }
  [[nodiscard]] std::string node_name() const { return (*this)["spec"]["nodeName"].text(); }

 private:
  std::shared_ptr<const json::value> value_;
};

struct Change {
  std::string kind;  // As in a path: "nodes".
  Object before;
  Object after;
  std::int64_t version = 0;
  Time time;
  std::string client;  // The process of Lifeboat's that made it, if one did.
};

using Objects = std::map<std::string, Object>;

// etcd, and the API server's rules for writing to it. Names are unique across namespaces.
class Store : NonCopyable {
 public:
  explicit Store(const Timeline& timeline) : timeline_(timeline) {}

  [[nodiscard]] Object find(const std::string& kind, const std::string& name) const;
  [[nodiscard]] const Objects& all(const std::string& kind) const;
  [[nodiscard]] std::int64_t version() const { return std::ssize(history_); }
  [[nodiscard]] const std::vector<Change>& history() const { return history_; }

  Object create(const std::string& kind, json::value object);
  Object replace(const std::string& kind, json::value object);
  // A strategic merge, for the lists that Lifeboat patches that way.
  Object patch(const std::string& kind, const std::string& name, const json::value& changes);
  // As DELETE does: the object stays while it has finalizers.
  void begin_deleting(const std::string& kind, const std::string& name);
  void stop_pod(const std::string& name, Seconds grace);
  void remove(const std::string& kind, const std::string& name);

  std::vector<std::function<void(const Change&)>> listeners;
  std::string client;

 private:
  void record(const std::string& kind, const std::string& name, Object after);

  const Timeline& timeline_;
  std::map<std::string, Objects> objects_;
  std::vector<Change> history_;
};

// {"a": {"b": value}} for the path {"a", "b"}.
json::value nested(std::initializer_list<std::string_view> path, json::value value);

}  // namespace lifeboat::simulation
