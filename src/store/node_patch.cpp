#include "store/node_patch.hpp"

#include <algorithm>

#include "kube/requests.hpp"
#include "store/annotations.hpp"
#include "store/eviction.hpp"
#include "store/objects.hpp"

namespace lifeboat::store {
namespace {

std::string path_of(const std::string& name) { return "/api/v1/nodes/" + net::url_encode(name); }

// For the notices or the operations, of which each is an annotation. `id` tells one from another.
template <class T>
json::object list_changes(const std::vector<T>& from, const std::vector<T>& to, std::string T::* id,
                          json::object changes = {}) {
  for (const T& item : to) {
    if (std::ranges::count(from, item) == 0) {
      changes[annotation_key(item)] = encode(item);
    }
  }
  for (const T& item : from) {
    if (std::ranges::count(to, item.*id, id) == 0) {
      changes[annotation_key(item)] = nullptr;
    }
  }
  return changes;
}

json::object notice_changes(const Node& from, const Node& to) {
  return list_changes(from.notices, to.notices, &Notice::name);
}

json::object annotation_changes(const Node& from, const Node& to) {
  json::object changes = list_changes(from.operations, to.operations, &Operation::uid, notice_changes(from, to));
  const bool record_is_ours = !from.unreadable_record || !from.unreadable_record->from_later_release;
  for (std::size_t index = 0; record_is_ours && index < autoscaler_annotations.size(); ++index) {
    if (const bool is_wanted = to.has_autoscaler_annotation[index];
        is_wanted != from.has_autoscaler_annotation[index]) {
      changes[autoscaler_annotations.at(index)] = is_wanted ? json::value("true") : json::value();
    }
  }
  if (from.record != to.record && record_is_ours) {
    // Two records can differ in what is not stored, such as a time past the year 9999.
    const std::string text = to.record ? encode(*to.record) : "";
    if (!from.record || from.record->stored != text) {
      changes[record_key] = to.record ? json::value(text) : json::value();
    }
  }
  return changes;
}

json::object label_changes(const Node& from, const Node& to) {
  json::object labels;
  const auto change_label = [&](std::string_view key, std::optional<std::string_view> old,
                                std::optional<std::string_view> wanted) {
    if (old != wanted) {
      labels[key] = wanted ? json::value(*wanted) : json::value();
    }
  };
  change_label(load_balancer_exclusion_label, from.load_balancer_exclusion, to.load_balancer_exclusion);
  if (from.labels == to.labels) {
    return labels;
  }
  change_label(cordon_label, from.labels.find(cordon_label), to.labels.find(cordon_label));
  for (const std::string_view key : reboot_labels) {
    change_label(key, from.labels.find(key), to.labels.find(key));
  }
  return labels;
}

// Nothing waits for a new message, so in a storm the evictions go first.
bool changes_only_messages(const Node& from, const Node& to) {
  return std::ranges::equal(from.conditions, to.conditions, [](const Condition& a, const Condition& b) {
    return a.type == b.type && a.status == b.status;
  });
}

json::array condition_changes(const Node& from, const Node& to) {
  json::array changes;
  for (const Condition& wanted : to.conditions) {
    if (const Condition* old = from.find_condition(wanted.type); old == nullptr || *old != wanted) {
      changes.push_back(json::object{{"type", wanted.type},
                                     {"status", wanted.status},
                                     {"reason", wanted.reason},
                                     {"message", wanted.message},
                                     {"lastHeartbeatTime", format_time(wanted.heartbeat)},
                                     {"lastTransitionTime", format_time(wanted.transition)}});
    }
  }
  for (const Condition& old : from.conditions) {
    if (to.find_condition(old.type) == nullptr) {
      changes.push_back(json::object{{"type", old.type}, {"$patch", "delete"}});
    }
  }
  return changes;
}

json::array encode_taints(const std::vector<Taint>& taints) {
  json::array encoded;
  for (const Taint& taint : taints) {
    json::object entry{{"key", taint.key}, {"value", taint.value}, {"effect", taint.effect}};
    if (!taint.time_added.empty()) {
      entry["timeAdded"] = taint.time_added;
    }
    encoded.push_back(std::move(entry));
  }
  return encoded;
}

json::object spec_changes(const Node& from, const Node& to) {
  json::object spec;
  if (from.unschedulable != to.unschedulable) {
    spec["unschedulable"] = to.unschedulable;
  }
  if (from.taints != to.taints) {
    spec["taints"] = encode_taints(to.taints);
  }
  return spec;
}

std::optional<kube::Call> status_patch(const Node& from, const json::object& annotations, const json::array& conditions,
                                       kube::Purpose purpose) {
  json::object patch;
  // Set on a Node that has been restored meanwhile, a condition would have no record, and stay for good.
  const bool sets_condition =
      std::ranges::any_of(conditions, [](const json::value& each) { return !each.as_object().contains("$patch"); });
  if (!annotations.empty()) {
    patch["metadata"] = json::object{{"resourceVersion", from.resource_version}, {"annotations", annotations}};
  } else if (sets_condition && !from.resource_version.empty()) {
    patch["metadata"] = json::object{{"resourceVersion", from.resource_version}};
  }
  if (!conditions.empty()) {
    patch["status"].emplace_object()["conditions"] = conditions;
  }
  if (patch.empty()) {
    return std::nullopt;
  }
  return kube::strategic_patch(path_of(from.name) + "/status", patch, purpose);
}

}  // namespace

bool changes_record(const Node& from, const Node& to) { return annotation_changes(from, to).contains(record_key); }

bool changes_only_remaining(const Node& from, const Node& to) {
  if (!from.record || !to.record) {
    return false;
  }
  Record rest = *to.record;
  rest.remaining = from.record->remaining;
  rest.remaining_as_of = from.record->remaining_as_of;
  rest.history = from.record->history;
  return rest == *from.record && from.notices == to.notices && from.operations == to.operations &&
         label_changes(from, to).empty() && spec_changes(from, to).empty();
}

bool changes_only_news(const Node& from, const Node& to) {
  return changes_only_messages(from, to) && changes_only_remaining(from, to);
}

std::optional<kube::Call> patch_marks(const Node& from, const Node& to) {
  const json::object annotations = annotation_changes(from, to);
  const json::object labels = label_changes(from, to);
  const json::object spec = spec_changes(from, to);
  if (annotations.empty() && labels.empty() && spec.empty()) {
    return std::nullopt;
  }
  json::object metadata{{"resourceVersion", from.resource_version}};
  if (!annotations.empty()) {
    metadata["annotations"] = annotations;
  }
  if (!labels.empty()) {
    metadata["labels"] = labels;
  }
  const kube::Purpose purpose = changes_only_remaining(from, to) ? kube::Purpose::Event : kube::Purpose::Status;
  return kube::merge_patch(path_of(from.name), json::object{{"metadata", metadata}, {"spec", spec}},
                           to.unschedulable && !from.unschedulable ? kube::Purpose::Cordon : purpose);
}

std::optional<kube::Call> patch_conditions(const Node& from, const Node& to) {
  return status_patch(from, {}, condition_changes(from, to),
                      changes_only_messages(from, to) ? kube::Purpose::Event : kube::Purpose::Status);
}

std::optional<kube::Call> patch_record_with_conditions(const Node& from, const Node& to) {
  const json::array conditions = condition_changes(from, to);
  const json::object annotations = conditions.empty() ? json::object() : annotation_changes(from, to);
  if (annotations.empty() || annotations.contains(repair_key) || !label_changes(from, to).empty() ||
      !spec_changes(from, to).empty()) {
    return std::nullopt;
  }
  return status_patch(from, annotations, conditions,
                      changes_only_news(from, to) ? kube::Purpose::Event : kube::Purpose::Status);
}

std::optional<kube::Call> patch_through_status(const Node& from, const Node& to) {
  return status_patch(from, notice_changes(from, to), condition_changes(from, to), kube::Purpose::Cordon);
}

kube::Call patch_finalizer(const Node& node, const std::optional<std::string>& owner) {
  const bool present = owner.has_value();
  json::object metadata{{"uid", node.uid},
                        {present ? "finalizers" : "$deleteFromPrimitiveList/finalizers", json::array{node_finalizer}}};
  metadata["annotations"].emplace_object()[held_by_key] = present ? json::value(*owner) : json::value();
  return kube::strategic_patch(path_of(node.name), nested({"metadata"}, metadata),
                               present ? kube::Purpose::Event : kube::Purpose::Status);
}

kube::Call get_node(const std::string& name) {
  return {.path = path_of(name), .priority = {.purpose = kube::Purpose::Cordon}};
}

}  // namespace lifeboat::store
