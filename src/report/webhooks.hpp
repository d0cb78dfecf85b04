#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/model/drain_result.hpp"
#include "report/webhook_settings.hpp"
#include "runtime/json.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::report {

// The fields of a template, which are aws-node-termination-handler's.
json::object webhook_data(const DrainResult& result, const InstanceFacts& facts);

// Posts each conclusion in the background, with a few retries.
class Webhooks : Pinned {
 public:
  // Fails on a template that cannot be rendered. Gives nothing if there is no URL.
  static Result<std::unique_ptr<Webhooks>> create(Loop& loop, net::Network& network, const Log& log,
                                                  const WebhookSettings& settings, const InstanceFacts& facts);
  Webhooks(Loop& loop, std::shared_ptr<net::HttpClient> http, const Log& log, WebhookSettings settings,
           const InstanceFacts& facts);

  void send(const DrainResult& result, std::function<void()> done);

 private:
  Result<std::string> body_for(const DrainResult& result);
  Task<> deliver(std::string body, Log log, std::function<void()> done);
  Task<Result<int>> post(std::string body);

  Loop& loop_;
  std::shared_ptr<net::HttpClient> http_;
  Log log_;
  WebhookSettings settings_;
  const InstanceFacts& facts_;
  std::size_t in_flight_ = 0;
  Signal post_ended_;
  FailureLog failures_;
  TaskGroup tasks_;
};

}  // namespace lifeboat::report
