#include "compat/nth/webhook_body.hpp"

#include <array>

#include "compat/nth/names.hpp"
#include "compat/nth/templates/render.hpp"
#include "compat/nth/templates/values.hpp"
#include "core/base/text.hpp"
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

templates::Escaping escaping_for(const net::Headers& headers) {
  const std::string type = to_lower(net::Response{.headers = headers}.header("content-type"));
  if (type.contains("x-www-form-urlencoded")) {
    return templates::Escaping::Form;
  }
  return type.empty() || type.contains("json") ? templates::Escaping::Json : templates::Escaping::None;
}

// Chat services read these as a call to everyone, or as a link to someone. In a cloud's or a node's words they are
// text.
void defuse_mentions(json::string& value) {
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
    for (auto at = value.find(mention); at != json::string::npos; at = value.find(mention, at + 1)) {
      value.replace(at, 1, first_letter);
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
      .pods = {"pod"}};
}

}  // namespace

json::object webhook_data(const DrainResult& result, const InstanceFacts& facts) {
  const auto& [node, notice, pods, succeeded] = result;
  const bool has_own_id = notice.kind == NoticeKind::ScheduledEvent && !notice.id.empty();
  json::object data{{"EventID", has_own_id ? notice.id : notice.name},
                    {"Kind", kind_of(notice)},
                    {"Monitor", monitor_of(notice)},
                    {"Description", describe(notice)},
                    {"State", notice.kind == NoticeKind::ScheduledEvent ? "active" : ""},
                    {"AutoScalingGroupName", notice.hook.group},
                    {"NodeName", node.name},
                    {"ProviderID", node.provider_id},
                    {"IsManaged", true},
                    {"NodeProcessed", succeeded},
                    {"InProgress", !succeeded}};
  data["Pods"] = json::array(pods.begin(), pods.end());
  data["StartTime"] =
      templates::time_value((notice.start ? notice.start : notice.drain_began)
                                .value_or(notice.deadline.value_or(notice.issued.value_or(notice.seen))));
  data["EndTime"] = templates::time_value(notice.over_by().value_or(no_time));
  json::object& labels = data["NodeLabels"].emplace_object();
  for (const auto& [key, value] : node.labels.all()) {
    labels[key] = value;
  }
  for (const FactField& field : fact_fields) {
    const auto fact = facts.find(field.fact);
    data[field.name] =
        fact != facts.end() ? std::string_view(fact->second) : node.labels.find(field.label).value_or("");
  }
  if (data["InstanceID"] == "") {
    data["InstanceID"] = node.provider_id.substr(node.provider_id.rfind('/') + 1);
  }
  for (auto& field : data) {
    if (field.value().is_string()) {
      defuse_mentions(field.value().get_string());
    }
  }
  return data;
}

Result<report::Webhooks::MakeBody> webhook_body_maker(const Loop& loop, const Log& log,
                                                      const report::WebhookSettings& settings,
                                                      const InstanceFacts& facts) {
  const auto render = [&loop, &facts, escaping = escaping_for(settings.headers)](const Result<std::string>& text,
                                                                                 const DrainResult& result) {
    return text ? templates::render(*text, webhook_data(result, facts), escaping, loop.wall_time()) : text;
  };
  const auto first = settings.file.empty() ? settings.text : read_template(settings.file);
  if (const auto tried = render(first, example()); !tried) {
    return fail_while(settings.file.empty() ? "--webhook-template" : "--webhook-template-file", tried.error());
  }
  // The file is read afresh each time. If it has gone bad, the last good one serves.
  return [render, log, file = settings.file, last_good = *first](const DrainResult& result) mutable {
    if (!file.empty()) {
      const auto text = read_template(file);
      auto body = render(text, result);
      if (body) {
        last_good = *text;
        return body;
      }
      log.warn("Using the last good webhook template", {{"error", body.error().message}});
    }
    return render(last_good, result);
  };
}

}  // namespace lifeboat::nth
