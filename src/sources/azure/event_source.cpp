#include "sources/azure/event_source.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "runtime/backoff.hpp"
#include "runtime/json.hpp"

namespace lifeboat::azure {
namespace {

constexpr std::string_view events_target = "/metadata/scheduledevents?api-version=2020-07-01";
constexpr std::string_view name_target = "/metadata/instance/compute/name?api-version=2021-02-01&format=text";
constexpr Duration interval = 1s;
constexpr Duration request_timeout = 5s;
// The first call switches the feature on, which can take two minutes.
constexpr Duration first_timeout = 130s;
// The list is the whole scale set's.
constexpr std::size_t max_reply_bytes = 1UZ << 20U;

}  // namespace

EventSource::EventSource(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log,
                         const EvacuatorPolicy& policy, engine::Effects& effects, std::function<const Node*()> node,
                         Outputs outputs)
    : Source(loop, log, std::move(outputs)),
      http_(std::move(http)),
      policy_(policy),
      effects_(effects),
      node_(std::move(node)),
      acknowledging_(loop, log, "acknowledge an event"),
      acknowledgements_(loop),
      tasks_(loop) {
  tasks_.spawn(poll_forever(add_item("scheduledevents")));
}

Task<> EventSource::poll_forever(Item& item) {
  Backoff pauses(interval, interval * 2);
  for (;;) {
    const Instant began = loop().now();
    const Result<> outcome = co_await poll(item);
    note_outcome(item, outcome);
    co_await loop().sleep_until(began + (outcome ? interval : std::max(pauses.next(loop()), interval)));
  }
}

Task<Result<>> EventSource::poll(Item& item) {
  // In a scale set it is neither the host's name nor the Node's.
  if (vm_name_.empty()) {
    const auto name = co_await send({.target = std::string(name_target), .timeout = request_timeout});
    if (!name || trim(*name).empty() || trim(*name).find_first_of("<{ ") != std::string_view::npos) {
      co_return fail_while("asking for this VM's name", name ? Error{"the reply is not a name"} : name.error());
    }
    vm_name_ = trim(*name);
  }
  const auto body =
      co_await send({.target = std::string(events_target), .timeout = item.was_read ? request_timeout : first_timeout});
  CO_RETURN_IF_ERROR(body);
  Schedule schedule = read_events(*body, vm_name_, policy_, now());
  const Node* node = node_();
  for (std::string& id : schedule.ours_alone) {
    if (node != nullptr && is_drained_for(*node, id) && !acknowledged_.contains(id) && acknowledgements_.size() == 0 &&
        effects_.permit("tell Azure to go ahead", {{"event", id}})) {
      acknowledgements_.spawn(acknowledge(std::move(id)));
    }
  }
  co_return publish_polled(item, std::move(schedule.reading));
}

// If it fails, the next poll tries again.
Task<> EventSource::acknowledge(std::string event_id) {
  json::object body;
  body["StartRequests"].emplace_array().emplace_back(json::object{{"EventId", event_id}});
  const auto sent = co_await send({.method = "POST",
                                   .target = std::string(events_target),
                                   .headers = {{"content-type", "application/json"}},
                                   .body = to_json(body),
                                   .timeout = request_timeout});
  if (!sent) {
    acknowledging_.report(sent.error().message);
    co_return;
  }
  acknowledging_.resolve();
  acknowledged_.insert(event_id);
  log().info("Told Azure to go ahead, since the node is drained", {{"event", event_id}});
}

Task<Result<std::string>> EventSource::send(net::Request request) {
  request.headers.emplace_back("metadata", "true");
  request.max_body_bytes = max_reply_bytes;
  auto response = co_await http_->send(std::move(request));
  if (!response || response->status != 200) {
    co_return response ? fail("HTTP {}", response->status) : std::unexpected(response.error());
  }
  co_return std::move(response->body);
}

}  // namespace lifeboat::azure
