#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/model/drain_result.hpp"
#include "report/webhook_settings.hpp"
#include "runtime/log.hpp"
#include "runtime/task_group.hpp"

namespace lifeboat::report {

// Posts what has come of each notice in the background, with a few retries.
class Webhooks : NonCopyable {
 public:
  using MakeBody = std::function<Result<std::string>(const DrainResult&)>;

  // `settings` has a URL.
  static Result<std::unique_ptr<Webhooks>> create(Loop& loop, net::Network& network, const Log& log,
                                                  const WebhookSettings& settings, MakeBody make_body);
  Webhooks(Loop& loop, std::shared_ptr<net::HttpClient> http, Log log, WebhookSettings settings, MakeBody make_body);

  void send(const DrainResult& result, std::function<void()> done);

 private:
  Task<> deliver(std::string body, Log log, std::function<void()> done);
  Task<Result<int>> post(std::string body);

  Loop& loop_;
  std::shared_ptr<net::HttpClient> http_;
  Log log_;
  WebhookSettings settings_;
  MakeBody make_body_;
  std::size_t in_flight_ = 0;
  Signal post_ended_{loop_};
  FailureLog failures_{loop_, log_, "post the webhook"};
  TaskGroup tasks_{loop_};
};

}  // namespace lifeboat::report
