#include "store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace lifeboat::simulation {
namespace {

json::array& array_at(json::value& value) { return value.is_array() ? value.get_array() : value.emplace_array(); }

void erase_all(json::array& items, const std::function<bool(const json::value&)>& is_unwanted) {
  const auto rest = std::ranges::remove_if(items, is_unwanted);
  items.erase(rest.begin(), rest.end());
}

void merge_conditions(json::array& conditions, const json::array& changes) {
  for (const json::value& change : changes) {
    const auto is_same = [&](const json::value& each) { return each.at("type") == change.at("type"); };
    auto* const found = std::ranges::find_if(conditions, is_same);
    if (change.as_object().contains("$patch")) {
      erase_all(conditions, is_same);
    } else if (found == conditions.end()) {
      conditions.push_back(change);
    } else {
      for (const auto& field : change.as_object()) {
        found->as_object()[field.key()] = field.value();
      }
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the patch.
void merge(json::value& target, const json::value& changes) {
  if (!changes.is_object()) {
    target = changes;
    return;
  }
  json::object& fields = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& change : changes.get_object()) {
    const json::value& value = change.value();
    const auto is_named = [&](const json::value& each) { return std::ranges::count(value.as_array(), each) > 0; };
    if (value.is_null()) {
      fields.stable_erase(change.key());
    } else if (change.key() == "conditions") {
      merge_conditions(array_at(fields["conditions"]), value.as_array());
    } else if (change.key() == "$deleteFromPrimitiveList/finalizers") {
      erase_all(array_at(fields["finalizers"]), is_named);
    } else if (change.key() == "finalizers") {
      json::array& finalizers = array_at(fields["finalizers"]);
      erase_all(finalizers, is_named);
      finalizers.insert(finalizers.end(), value.as_array().begin(), value.as_array().end());
    } else {
      merge(fields[change.key()], value);
    }
  }
}

}  // namespace

JsonView Object::condition(std::string_view type) const {
  for (const JsonView each : (*this)["status"]["conditions"].items()) {
    if (each["type"].text() == type) {
      return each;
    }
  }
  return {};
}

bool Object::has_taint(std::string_view key) const {
  return std::ranges::any_of((*this)["spec"]["taints"].items(),
                             [&](JsonView each) { return each["key"].text() == key; });
}

json::value nested(std::initializer_list<std::string_view> path, json::value value) {
  json::value root;
  json::value* place = &root;
  for (const std::string_view key : path) {
    place = &place->emplace_object()[key];
  }
  *place = std::move(value);
  return root;
}

Object Store::find(const std::string& kind, const std::string& name) const {
  const Objects& objects = all(kind);
  const auto found = objects.find(name);
  return found == objects.end() ? Object() : found->second;
}

const Objects& Store::all(const std::string& kind) const {
  static const Objects none;
  const auto found = objects_.find(kind);
  return found == objects_.end() ? none : found->second;
}

Object Store::create(const std::string& kind, json::value object) {
  json::object& metadata = object.at("metadata").as_object();
  metadata["uid"] = fmt::format("uid-{}", version());
  metadata["creationTimestamp"] = format_whole_seconds(timeline_.now());
  metadata["generation"] = 1;
  return replace(kind, std::move(object));
}

Object Store::replace(const std::string& kind, json::value object) {
  const std::string name = JsonView(object)["metadata"]["name"].text();
  if (Object stored = find(kind, name); stored && stored.value() == object) {
    return stored;
  }
  object.at("metadata").as_object()["resourceVersion"] = std::to_string(version() + 1);
  Object after(std::move(object));
  const bool is_gone = after.is_deleted() && kind != "pods" && after["metadata"]["finalizers"].items().empty();
  record(kind, name, is_gone ? Object() : after);
  return after;
}

Object Store::patch(const std::string& kind, const std::string& name, const json::value& changes) {
  json::value object = find(kind, name).value();
  merge(object, changes);
  return replace(kind, std::move(object));
}

void Store::begin_deleting(const std::string& kind, const std::string& name) {
  if (const Object object = find(kind, name); object && !object.is_deleted()) {
    patch(kind, name, nested({"metadata", "deletionTimestamp"}, json::value(format_whole_seconds(timeline_.now()))));
  }
}

// A later request can only shorten the grace period, which still counts from the first.
void Store::stop_pod(const std::string& name, Seconds grace) {
  const Object pod = find("pods", name);
  Time from = timeline_.now();
  if (const auto due = pod["metadata"]["deletionTimestamp"].time()) {
    const Seconds earlier{pod["metadata"]["deletionGracePeriodSeconds"].integer().value()};
    if (grace >= earlier) {
      return;
    }
    from = *due - earlier;
  }
  patch("pods", name,
        nested({"metadata"}, json::object{{"deletionTimestamp", format_whole_seconds(from + grace)},
                                          {"deletionGracePeriodSeconds", grace.count()}}));
}

void Store::remove(const std::string& kind, const std::string& name) { record(kind, name, {}); }

void Store::record(const std::string& kind, const std::string& name, Object after) {
  const Change change{.kind = kind,
                      .before = find(kind, name),
                      .after = after,
                      .version = version() + 1,
                      .time = timeline_.now(),
                      .client = client};
  if (after) {
    objects_[kind][name] = std::move(after);
  } else {
    objects_[kind].erase(name);
  }
  history_.push_back(change);
  for (const auto& listener : listeners) {
    listener(change);
  }
}

}  // namespace lifeboat::simulation
