#include "report/webhooks.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compat/nth/templates/render.hpp"
#include "compat/nth/templates/values.hpp"
#include "core/base/text.hpp"
#include "core/stages/nth.hpp"
#include "net/crypto.hpp"
#include "runtime/backoff.hpp"

namespace lifeboat::report {
namespace {

constexpr std::size_t most_waiting = 2000;
constexpr std::size_t most_in_flight = 8;
constexpr int most_attempts = 6;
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

Result<std::string> read_template(const std::string& path) {
  auto text = read_file(path);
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
                    {"Kind", nth::kind_of(notice)},
                    {"Monitor", nth::monitor_of(notice)},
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
      templates::time_value(notice.start.value_or(notice.deadline.value_or(notice.issued.value_or(notice.seen))));
  data["EndTime"] = templates::time_value(notice.window_end.value_or(no_time));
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
  return data;
}

Result<std::unique_ptr<Webhooks>> Webhooks::create(Loop& loop, net::Network& network, const Log& log,
                                                   const WebhookSettings& settings, const InstanceFacts& facts) {
  if (!settings.url) {
    return nullptr;
  }
  const auto text = settings.file.empty() ? settings.text : read_template(settings.file);
  const auto tried =
      text ? templates::render(*text, webhook_data(example(), {}), escaping_for(settings.headers), loop.wall_time())
           : text;
  if (!tried) {
    return fail_while(settings.file.empty() ? "--webhook-template" : "--webhook-template-file", tried.error());
  }
  net::Url server = *settings.url;
  server.path.clear();
  const auto http = network.open({.url = server, .proxy = settings.proxy});
  if (!http) {
    return fail_while("--webhook-url", http.error());
  }
  auto webhooks = std::make_unique<Webhooks>(loop, *http, log, settings, facts);
  webhooks->settings_.text = *text;
  if (!server.user_info.empty()) {
    webhooks->settings_.headers.emplace_back("authorization", "Basic " + net::base64_encode(server.user_info));
  }
  return webhooks;
}

Webhooks::Webhooks(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, WebhookSettings settings,
                   const InstanceFacts& facts)
    : loop_(loop),
      http_(std::move(http)),
      log_(log),
      settings_(std::move(settings)),
      facts_(facts),
      post_ended_(loop),
      failures_(loop, log, "post the webhook"),
      tasks_(loop) {}

void Webhooks::send(const DrainResult& result, std::function<void()> done) {
  const Log log = log_.with("node_name", result.node.name);
  const auto body = tasks_.size() < most_waiting ? body_for(result) : fail("too many are waiting");
  if (body) {
    tasks_.spawn(deliver(*body, log, std::move(done)));
  } else {
    log.warn("Cannot make a webhook", {{"error", body.error().message}});
  }
}

// The file is read afresh each time. If it has gone bad, the last good one serves.
Result<std::string> Webhooks::body_for(const DrainResult& result) {
  const auto render = [&](const std::string& text) {
    return templates::render(text, webhook_data(result, facts_), escaping_for(settings_.headers), loop_.wall_time());
  };
  if (!settings_.file.empty()) {
    const auto text = read_template(settings_.file);
    auto body = text ? render(*text) : text;
    if (body) {
      settings_.text = *text;
      return body;
    }
    log_.warn("Using the last good webhook template", {{"error", body.error().message}});
  }
  return render(settings_.text);
}

Task<> Webhooks::deliver(std::string body, Log log, std::function<void()> done) {
  Backoff pauses(1s, 16s);
  for (int attempt = 1;; ++attempt) {
    const auto status = co_await post(body);
    if (status && *status / 100 == 2) {
      failures_.resolve();
      log.info("Webhook Success");
      break;
    }
    failures_.report(status ? fmt::format("HTTP {}", *status) : status.error().message);
    if (attempt == most_attempts || (status && *status < 500 && *status != 408 && *status != 429)) {
      log.warn("Giving up on a webhook");
      break;
    }
    co_await loop_.sleep(pauses.next(loop_));
  }
  done();
}

Task<Result<int>> Webhooks::post(std::string body) {
  while (in_flight_ >= most_in_flight) {
    co_await post_ended_.wait();
  }
  ++in_flight_;
  const auto response = co_await http_->send(
      {.method = "POST",
       .target = settings_.url->target.starts_with('/') ? settings_.url->target : "/" + settings_.url->target,
       .headers = settings_.headers,
       .body = std::move(body),
       .timeout = 5s,
       .max_body_bytes = 1UZ << 20U});
  --in_flight_;
  post_ended_.notify_one();
  if (response) {
    co_return response->status;
  }
  // Some services put the secret in the host's name.
  std::string why = response.error().message;
  for (auto found = why.find(settings_.url->host); found != std::string::npos;
       found = why.find(settings_.url->host, found + 3)) {
    why.replace(found, settings_.url->host.size(), "***");
  }
  co_return fail("{}", why);
}

}  // namespace lifeboat::report
