#include "sources/queue/messages.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "clouds/aws/ec2.hpp"
#include "core/base/text.hpp"
#include "core/notices/lifetime.hpp"
#include "runtime/json.hpp"

namespace lifeboat::queue {
namespace {

constexpr Duration spot_warning = 2min;
constexpr std::string_view test_notification = "autoscaling:TEST_NOTIFICATION";

struct Envelope {
  JsonView detail;
  std::string id;
  Time issued;
  Time now;
  Seconds grace{};
};

Content discarded(Discard why, std::string about) { return {.discard = why, .about = std::move(about)}; }

// Anything further out is a mistake, and could not be stored once a few minutes are added to it.
std::optional<Time> read_time(JsonView text, Time now) {
  const auto time = text.time() ? text.time() : parse_http_date(text.text());
  return time > Time{} && time < now + longest_duration ? time : std::nullopt;
}

Content about_instance(const Envelope& envelope, Notice notice) {
  const std::string instance = envelope.detail["instance-id"].text();
  if (!aws::is_instance_id(instance)) {
    return discarded(Discard::Unreadable, fmt::format("a {} with no instance ID", name_of(notice.kind)));
  }
  notice.source = notice_source;
  notice.id = envelope.id.empty()
                  ? fmt::format("{} {} {}", name_of(notice.kind), notice.code, format_time(envelope.issued))
                  : envelope.id;
  notice.issued = envelope.issued;
  return {.events = {{.instance = instance, .notice = std::move(notice)}}};
}

std::string action_of(const Envelope& envelope) {
  const std::string action = excerpt(envelope.detail["instance-action"].text(), 64);
  return action.empty() ? "terminate" : action;
}

Content read_spot(const Envelope& envelope) {
  const std::string action = action_of(envelope);
  if (action == "hibernate") {  // It starts at once, and has no stated end.
    return about_instance(
        envelope,
        {.kind = NoticeKind::SpotInterruption, .code = action, .description = "EC2 will hibernate this spot instance"});
  }
  const Time deadline = envelope.issued + spot_warning;
  return about_instance(envelope, {.kind = NoticeKind::SpotInterruption,
                                   .code = action,
                                   .description = fmt::format("EC2 will {} this spot instance at {}", action,
                                                              format_whole_seconds(deadline)),
                                   .deadline = deadline});
}

Content read_reservation(const Envelope& envelope) {
  const auto stated = read_time(envelope.detail["instance-termination-time"], envelope.now);
  // A capacity block's warning can give its own time as the end, which comes up to an hour later.
  if (envelope.detail["instance-lifecycle"].text() == "capacity-block" && stated <= envelope.issued + 5s) {
    return about_instance(envelope, {.kind = NoticeKind::SpotInterruption,
                                     .code = action_of(envelope),
                                     .description = "EC2 will end this instance with its capacity block",
                                     .window_end = envelope.issued + 1h});
  }
  const Time deadline = stated.value_or(envelope.issued + spot_warning);
  return about_instance(
      envelope, {.kind = NoticeKind::SpotInterruption,
                 .code = action_of(envelope),
                 .description = fmt::format("EC2 will {} this instance at {}, to reclaim its capacity reservation",
                                            action_of(envelope), format_whole_seconds(deadline)),
                 .deadline = deadline});
}

Content read_rebalance(const Envelope& envelope) {
  return about_instance(envelope, {.kind = NoticeKind::RebalanceRecommendation,
                                   .description = fmt::format(
                                       "EC2 advised at {} that this spot instance is at raised risk of interruption",
                                       format_whole_seconds(envelope.issued))});
}

Content read_state_change(const Envelope& envelope) {
  constexpr std::array<std::string_view, 4> ending_states = {"stopping", "stopped", "shutting-down", "terminated"};
  const std::string state = excerpt(envelope.detail["state"].text(), 64);
  if (std::ranges::count(ending_states, state) == 0) {
    return discarded(state.empty() ? Discard::Unreadable : Discard::Irrelevant,
                     fmt::format("a change to the state \"{}\"", state));
  }
  // A node that is Ready this long after has come back, and its own deadline then ends the notice unused.
  const bool is_old_news = envelope.issued + envelope.grace + survival_time <= envelope.now;
  return about_instance(envelope,
                        {.kind = NoticeKind::StateChange,
                         .code = state,
                         .description = fmt::format("EC2 reported at {} that this instance is {}",
                                                    format_whole_seconds(envelope.issued), state),
                         .deadline = is_old_news ? std::optional(envelope.issued + envelope.grace) : std::nullopt});
}

// Instance metadata's name for the event, so that one list of lead times serves both.
std::string maintenance_code(const std::string& type_code) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> codes = {{
      {"RETIREMENT", "instance-retirement"},
      {"INSTANCE_STOP", "instance-stop"},
      {"SYSTEM_REBOOT", "system-reboot"},
      {"INSTANCE_REBOOT", "instance-reboot"},
      {"MAINTENANCE", "system-maintenance"},
  }};
  const auto* found = std::ranges::find_if(codes, [&](const auto& each) { return type_code.contains(each.first); });
  return found == codes.end() ? type_code : std::string(found->second);
}

Notice health_notice(const Envelope& envelope) {
  const JsonView detail = envelope.detail;
  const std::string arn = excerpt(detail["eventArn"].text(), 512);
  const std::string code = maintenance_code(excerpt(detail["eventTypeCode"].text(), 128));
  const auto start = read_time(detail["startTime"], envelope.now);
  std::string description = fmt::format("EC2 has scheduled {}{}", code.empty() ? "an event" : code,
                                        start ? " for " + format_whole_seconds(*start) : "");
  if (const auto texts = detail["eventDescription"].items(); !texts.empty()) {
    description += ": " + excerpt(texts.front()["latestDescription"].text());
  }
  return {.kind = NoticeKind::ScheduledEvent,
          .source = std::string(notice_source),
          .id = arn.empty() ? envelope.id : arn,
          .code = code,
          .description = std::move(description),
          .issued = envelope.issued,
          .start = start,
          .deadline = start,
          .window_end = read_time(detail["endTime"], envelope.now)};
}

Content read_health(const Envelope& envelope) {
  const JsonView detail = envelope.detail;
  if (detail["service"].text() != "EC2" || detail["eventTypeCategory"].text() != "scheduledChange") {
    return discarded(Discard::Irrelevant, "a Health event that is not a scheduled change to EC2");
  }
  const Notice notice = health_notice(envelope);
  Notice ended = notice;
  ended.end(ending::cancelled, envelope.now);
  Content content{.about = "a Health event that names no instance"};
  if (detail["statusCode"].text() == "closed") {
    content.closure = ended;
  } else if (!notice.start && !trim(detail["startTime"].text()).empty()) {
    return discarded(Discard::Unreadable, "a Health event with an unreadable startTime");
  }
  for (const JsonView entity : detail["affectedEntities"].items()) {
    const std::string value = entity["entityValue"].text();
    const std::string instance = value.contains(":instance/") ? value.substr(value.rfind('/') + 1) : value;
    if (!aws::is_instance_id(instance) || std::ranges::count(content.events, instance, &Event::instance) > 0) {
      continue;
    }
    if (content.events.size() == max_events_in_message) {
      return discarded(Discard::Unreadable,
                       fmt::format("a Health event for more than {} instances", max_events_in_message));
    }
    const bool is_over = content.closure || entity["status"].text() == "RESOLVED";
    content.events.push_back({.instance = instance, .notice = is_over ? ended : notice});
  }
  return content;
}

Content read_hook(const Envelope& envelope) {
  const JsonView detail = envelope.detail;
  const std::string transition = detail["LifecycleTransition"].text();
  if (transition == test_notification || detail["Event"].text() == test_notification) {
    return discarded(Discard::Irrelevant, "a test notification");
  }
  const bool is_launch = transition == "autoscaling:EC2_INSTANCE_LAUNCHING";
  if (!is_launch && transition != "autoscaling:EC2_INSTANCE_TERMINATING") {
    return discarded(Discard::Unknown, fmt::format("the lifecycle transition \"{}\"", excerpt(transition, 64)));
  }
  const std::string instance = detail["EC2InstanceId"].text();
  Hook hook{.group = detail["AutoScalingGroupName"].text(),
            .name = detail["LifecycleHookName"].text(),
            .token = detail["LifecycleActionToken"].text()};
  if (!aws::is_instance_id(instance) || !is_valid(hook)) {
    return discarded(Discard::Unreadable, "a lifecycle action without a valid instance, group and hook");
  }
  return {.events = {{.instance = instance,
                      .notice = hook_notice(instance, std::move(hook), envelope.issued),
                      .is_launch = is_launch,
                      .is_warm = detail[is_launch ? "Destination" : "Origin"].text() == "WarmPool"}}};
}

struct Form {
  std::string_view source;
  std::string_view type;
  Content (*read)(const Envelope&);
};

constexpr auto forms = std::to_array<Form>({
    {"aws.ec2", "EC2 Spot Instance Interruption Warning", read_spot},
    {"aws.ec2", "EC2 Instance Rebalance Recommendation", read_rebalance},
    {"aws.ec2", "EC2 Instance State-change Notification", read_state_change},
    {"aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning", read_reservation},
    {"aws.ec2", "EC2 Interruptible Capacity Reservation Instance Interruption Warning", read_reservation},
    {"aws.health", "AWS Health Event", read_health},
    {"aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", read_hook},
    {"aws.autoscaling", "EC2 Instance-launch Lifecycle Action", read_hook},
});

Content read_document(JsonView message, Time now, Seconds grace) {
  const auto issued = [&](std::string_view key) { return std::min(read_time(message[key], now).value_or(now), now); };
  if (message["detail-type"].exists()) {
    const std::string source = message["source"].text();
    const std::string type = message["detail-type"].text();
    const auto* form =
        std::ranges::find_if(forms, [&](const Form& each) { return each.source == source && each.type == type; });
    if (form == forms.end()) {
      return discarded(Discard::Unknown, fmt::format(R"("{}" from "{}")", excerpt(type, 100), excerpt(source, 60)));
    }
    return form->read({.detail = message["detail"],
                       .id = excerpt(message["id"].text(), 128),
                       .issued = issued("time"),
                       .now = now,
                       .grace = grace});
  }
  const std::string event = message["Event"].text();
  if (message["LifecycleTransition"].exists() || event == test_notification) {
    return read_hook({.detail = message, .issued = issued("Time"), .now = now});
  }
  if (event.starts_with("autoscaling:")) {
    return discarded(Discard::Irrelevant, "the group notification " + excerpt(event, 64));
  }
  return discarded(Discard::Unknown, "JSON of no known form");
}

}  // namespace

bool is_valid(const Hook& hook) {
  constexpr std::size_t longest = 2000;
  return !hook.group.empty() && !hook.name.empty() &&
         hook.group.size() + hook.name.size() + hook.token.size() <= longest;
}

Notice hook_notice(std::string_view instance, Hook hook, Time issued) {
  const std::string occasion =
      hook.token.empty() ? fmt::format("{} {}", instance, format_whole_seconds(issued)) : hook.token;
  return {.kind = NoticeKind::ASGLifecycle,
          .source = std::string(notice_source),
          .id = fmt::format("{} {}", hook.name, occasion),
          .description =
              fmt::format("The Auto Scaling group {} is taking this instance out of service", excerpt(hook.group)),
          .issued = issued,
          .hook = std::move(hook)};
}

Content read_message(std::string_view body, Time now, Seconds grace) {
  auto document = parse_json(body);
  if (document && JsonView(*document)["Type"].text() == "Notification") {  // SNS's envelope.
    document = parse_json(JsonView(*document)["Message"].text());
  }
  if (!document || !document->is_object()) {
    return discarded(Discard::Unreadable, document ? "JSON that is not an object" : document.error().message);
  }
  return read_document(JsonView(*document), now, grace);
}

}  // namespace lifeboat::queue
