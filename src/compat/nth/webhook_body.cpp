#include "compat/nth/webhook_body.hpp"

#include <array>
#include <set>

#include "compat/nth/names.hpp"
#include "compat/nth/settings.hpp"
#include "compat/nth/templates/values.hpp"
#include "core/base/text.hpp"
#include "core/report/events.hpp"
#include "runtime/files.hpp"

namespace lifeboat::nth {
namespace {

constexpr Time no_time = std::chrono::sys_days{std::chrono::year{1} / 1 / 1};  // Go's zero.

struct FactField {
  std::string_view name;
  std::string_view fact;
  std::string_view label;  // Where to look if no metadata service has been asked.
};

constexpr auto fact_fields = std::to_array<FactField>({
    {"AccountId", "account-id", ""},
    {"InstanceLifeCycle", "instance-life-cycle", ""},
    {"InstanceType", "instance-type", "node.kubernetes.io/instance-type"},
    {"PublicHostname", "public-hostname", ""},
    {"PublicIP", "public-ipv4", ""},
    {"LocalHostname", "local-hostname", ""},
    {"LocalIP", "local-ipv4", ""},
    {"AvailabilityZone", "availability-zone", "topology.kubernetes.io/zone"},
    {"Region", "region", "topology.kubernetes.io/region"},
    {"InstanceID", "instance-id", ""},
});

templates::BodyType body_type_of(const net::Headers& headers) {
  const std::string type = to_lower(net::Response{.headers = headers}.header("content-type"));
  if (type.contains("x-www-form-urlencoded")) {
    return templates::BodyType::Form;
  }
  return type.empty() || type.contains("json") ? templates::BodyType::Json : templates::BodyType::Text;
}

// Chat services read these as a call to everyone, or as a link to someone. In a cloud's or a node's words they are
// text.
std::string without_mentions(std::string text) {
  constexpr auto mentions = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"<!", "&lt;"},
      {"<@", "&lt;"},
      {"<#", "&lt;"},
      {"@all", "@\u200B"},
      {"@channel", "@\u200B"},
      {"@everyone", "@\u200B"},
      {"@here", "@\u200B"},
  });
  for (const auto& [mention, first_letter] : mentions) {
    const std::string lowered = to_lower(text);
    // From the end, so that the positions that are left still hold.
    for (auto at = lowered.rfind(mention); at != std::string::npos;
         at = at == 0 ? std::string::npos : lowered.rfind(mention, at - 1)) {
      text.replace(at, 1, first_letter);
    }
  }
  return text;
}

// Every value passes here on its way to a template, however deep it lies.
void keep_as_text(json::value& value) {  // NOLINT(misc-no-recursion): the data is our own, and three levels deep.
  if (value.is_string()) {
    value = without_mentions(without_controls(value.get_string()));
  } else if (value.is_array()) {
    for (json::value& item : value.get_array()) {
      keep_as_text(item);
    }
  } else if (value.is_object()) {
    for (auto& field : value.get_object()) {
      keep_as_text(field.value());
    }
  }
}

Result<std::string> read_template(const std::string& path) {
  auto text = read_file(path);
  if (text && text->size() > templates::max_output_bytes) {
    return fail("{} is larger than {} bytes", path, templates::max_output_bytes);
  }
  if (text && text->contains('\0')) {
    return fail("{} is not UTF-8 text", path);
  }
  if (text && text->starts_with("\xEF\xBB\xBF")) {
    text->erase(0, 3);
  }
  if (text) {
    std::erase(*text, '\r');
  }
  if (text && trim(*text).empty()) {
    return fail("{} is empty, and so would the post be", path);
  }
  return text;
}

DrainResult example() {
  const Time time = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};
  return {
      .node = {.name = "an-example-of-a-node.compute.internal", .provider_id = "aws:///us-east-1a/i-0123456789abcdef0"},
      .notice = {.name = "spot-itn-0123456789abcdef",
                 .kind = NoticeKind::SpotInterruption,
                 .description = "An example of an event's description",
                 .seen = time},
      .pods = {"pod"},
      .hurt = {{"shop/pod", {.workload = "deployment/cart", .harms = 1, .time = time}}}};
}

Time start_time_of(const Notice& notice, bool stands_in) {
  if (stands_in && (notice.source == source_name::queue || notice.kind == NoticeKind::ScheduledEvent)) {
    return notice.kind == NoticeKind::ScheduledEvent ? notice.seen : notice.issued.value_or(notice.seen);
  }
  return (notice.start ? notice.start : notice.drain_began)
      .value_or(notice.deadline.value_or(notice.issued.value_or(notice.seen)));
}

void add_hurt(json::object& data, const HurtPods& hurt) {
  json::array pods;
  std::set<std::string> workloads;
  for (const auto& [key, pod] : hurt) {
    const std::string space = key.substr(0, key.find('/'));
    const std::vector<std::string> harms = pod.names_of_harms();
    json::object entry{{"Namespace", space}, {"Name", key.substr(key.find('/') + 1)}, {"Workload", pod.workload}};
    entry["Harms"] = to_array(harms);
    pods.push_back(std::move(entry));
    workloads.insert(fmt::format("{} in {}", pod.workload, space));
  }
  data["HurtPods"] = std::move(pods);
  data["HurtWorkloads"] = to_array(workloads);
}

void add_node(json::object& data, const Node& node, const Notice& notice, const InstanceFacts& facts) {
  json::object labels;
  for (const auto& [key, value] : node.labels.all()) {
    labels[key] = value;
  }
  data["NodeLabels"] = templates::map_value(std::move(labels));
  for (const FactField& field : fact_fields) {
    const auto fact = facts.find(field.fact);
    data[field.name] =
        fact != facts.end() ? std::string_view(fact->second) : node.labels.find(field.label).value_or("");
  }
  if (data["InstanceID"] == "") {
    data["InstanceID"] =
        names_no_cloud(node.provider_id) ? notice.instance : node.provider_id.substr(node.provider_id.rfind('/') + 1);
  }
}

}  // namespace

json::object webhook_data(const DrainResult& result, const InstanceFacts& facts, Time now, bool stands_in) {
  const auto& [node, notice, pods, hurt, outcome] = result;
  const bool succeeded = outcome == DrainResult::Outcome::Cordoned || outcome == DrainResult::Outcome::Drained;
  const bool is_scheduled = notice.kind == NoticeKind::ScheduledEvent;
  const bool is_nths_queue = stands_in && notice.source == source_name::queue;
  json::object data{{"EventID", is_scheduled && !notice.id.empty() ? notice.id : notice.name},
                    {"Kind", kind_of(notice)},
                    {"Monitor", monitor_of(notice)},
                    {"Description", describe(notice)},
                    {"State", is_scheduled && !is_nths_queue ? "active" : ""},
                    {"AutoScalingGroupName", notice.hook.group.empty() ? notice.group : notice.hook.group},
                    {"NodeName", node.name},
                    {"ProviderID", node.provider_id},
                    {"IsManaged", true},
                    {"IsRebalanceRecommendation", notice.kind == NoticeKind::RebalanceRecommendation},
                    {"NodeProcessed", succeeded},
                    {"InProgress", !succeeded}};
  const Time start = start_time_of(notice, stands_in);
  data["Summary"] = outcome_sentence(result);
  data["Pods"] = to_array(pods);
  data["StartTime"] = templates::time_value(start);
  data["TimeUntilEvent"] = templates::duration_value(start - now);
  data["EndTime"] = templates::time_value(is_nths_queue ? no_time : notice.over_by().value_or(no_time));
  data["Deadline"] = templates::time_value(notice.deadline.value_or(no_time));
  add_hurt(data, hurt);
  add_node(data, node, notice, facts);
  json::value whole = std::move(data);
  keep_as_text(whole);
  return std::move(whole.get_object());
}

WebhookBodies::WebhookBodies(const Loop& loop, Log log, report::WebhookSettings settings, Dependencies dependencies)
    : loop_(loop), log_(std::move(log)), settings_(std::move(settings)), around_(dependencies) {}

Result<> WebhookBodies::try_out() {
  const auto body = render_current(example());
  return body ? Result<>()
              : fail_while(settings_.file.empty() ? "--webhook-template" : "--webhook-template-file", body.error());
}

Result<std::string> WebhookBodies::operator()(const DrainResult& result) {
  auto body = render_current(result);
  if (body) {
    return body;
  }
  log_.warn("Using the last good webhook template, or the default one", {{"error", body.error().message}});
  body = render(last_good_, result);
  return body ? body : render(fallback_template(), result);
}

std::string_view WebhookBodies::fallback_template() const {
  return around_.stands_in ? default_template : report::default_template;
}

Result<std::string> WebhookBodies::render(std::string_view text, const DrainResult& result) const {
  const Time now = loop_.wall_time();
  return templates::render_body(text, webhook_data(result, around_.facts, now, around_.stands_in),
                                body_type_of(settings_.headers), now, around_.environment);
}

Result<std::string> WebhookBodies::render_current(const DrainResult& result) {
  const auto text = settings_.file.empty() ? settings_.text : read_template(settings_.file);
  auto body = text ? render(*text, result) : text;
  if (body) {
    last_good_ = *text;
  }
  return body;
}

}  // namespace lifeboat::nth
