#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "kube/api_error.hpp"
#include "kube/cluster_clock.hpp"
#include "kube/credentials.hpp"
#include "kube/request_queue.hpp"
#include "runtime/log.hpp"
#include "runtime/metrics.hpp"
#include "runtime/task_group.hpp"

// A Kubernetes client with what a deadline needs: requests in order of urgency, and connections apart for watches and
// for the Lease.
namespace lifeboat::kube {

constexpr std::size_t max_reply_bytes = 32UZ << 20U;
// With this in its query, the server judges a write and does not make it.
constexpr std::string_view dry_run_parameter = "dryRun=All";

struct Call {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::string_view content_type = "application/json";
  Priority priority;
  Duration timeout = 15s;  // It is raised once a call of its class has timed out.
  // For a POST: a second one changes nothing, so it may be sent again. The API's other methods are so by nature.
  bool is_idempotent = false;
};

// It gets an empty piece once the server has said yes.
using BodySink = std::function<Result<>(std::string_view)>;

// Single requests to the API server. Whether and when to try again is the caller's decision.
class Client : NonCopyable {
 public:
  // Fails on credentials that cannot be used. Does not connect.
  static Result<std::unique_ptr<Client>> create(Loop& loop, net::Network& network, Config config);
  Client(Loop& loop, net::Network& network, Config config);

  Task<ApiResult<json::value>> call(Call call);
  // For a call that is best written at the last moment: wait for a turn, then make the call in it.
  [[nodiscard]] RequestQueue& queue() { return queue_; }
  Task<ApiResult<json::value>> call(Call call, RequestQueue::Turn& turn);
  // Has the server judge a write without making it. Returns its warnings.
  Task<ApiResult<std::vector<std::string>>> dry_run(Call call);

  // For a reply that is too large to hold.
  Task<ApiResult<>> call_in_pieces(Call call, BodySink on_body);

  // On a connection of its own, ahead of every queue and past the fence.
  Task<ApiResult<json::value>> call_for_lease(Call call);
  // The same, on another connection, for the few writes that a replica makes whether or not it leads.
  Task<ApiResult<json::value>> call_as_any_replica(Call call);
  void limit_rate(std::size_t per_second, std::size_t burst) { queue_.limit_rate(per_second, burst); }
  // Writes fail unless `may_act`. A process that was frozen can wake with work due before it learns that its Lease
  // has run out.
  void fence(std::function<bool()> may_act) { may_act_ = std::move(may_act); }

  // From here on every write fails, but for those below a path that is excepted.
  void make_read_only() { is_read_only_ = true; }
  void except_from_read_only(std::string path) { writable_.push_back(std::move(path)); }

  // Streams have connections of their own, so that they can never starve a call.
  Task<ApiResult<>> stream(std::string path, Duration timeout, BodySink on_body);
  // Whether a stream on a dead connection fails soon by itself.
  [[nodiscard]] bool streams_are_probed() const { return probed_; }

  [[nodiscard]] Loop& loop() const { return loop_; }
  // The process's. They are here because all that measures anything has the client.
  [[nodiscard]] Metrics& metrics() { return metrics_; }
  [[nodiscard]] Time now() const { return clock_.now(); }
  [[nodiscard]] ClusterClock& clock() { return clock_; }
  [[nodiscard]] const std::string& default_namespace() const { return config_.namespace_name; }
  [[nodiscard]] std::string server() const { return config_.endpoint.url.origin(); }

 private:
  enum class Lane : std::uint8_t { Calls, Streams, Lease, AnyReplica };

  Result<> open_lanes(const Identity& identity);
  [[nodiscard]] bool may_write_to(std::string_view target) const;
  Task<Result<net::Response>> send_as(Identity identity, Lane lane, net::Request request);
  Task<ApiResult<net::Response>> send(Lane lane, net::Request request);
  Task<ApiResult<net::Response>> send_in_turn(net::Request request, RequestQueue::Turn& turn);
  Task<> follow_disputed_date();
  Task<> check_date(const net::Response& response, Instant sent, net::HttpClient& http, net::Headers headers);

  Loop& loop_;
  net::Network& network_;
  Config config_;
  Credentials credentials_;
  ClusterClock clock_;
  RequestQueue queue_;
  std::array<std::shared_ptr<net::HttpClient>, 4> lanes_;
  std::function<bool()> may_act_;
  bool is_read_only_ = false;
  std::vector<std::string> writable_;
  bool probed_ = false;
  Instant next_date_check_;
  Metrics metrics_;
  Signal date_disputed_{loop_};
  TaskGroup tasks_{loop_};
};

// A log that warns of each missing permission once an hour, however many nodes run into it. Repeats are at debug level.
Log with_each_permission_once(const Loop& loop, Log log);

}  // namespace lifeboat::kube
