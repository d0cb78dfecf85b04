#pragma once

#include <list>

#include "exchange.hpp"
#include "store.hpp"

namespace lifeboat::simulation {

net::Response status_reply(int code, std::string_view message, json::object details = {});

// The part of kube-apiserver that Lifeboat calls.
class ApiServer : NonCopyable {
 public:
  ApiServer(Timeline& timeline, Store& store, bool serves_machines);

  void serve(const std::shared_ptr<Exchange>& exchange);
  // Once admission has passed it. Returns false if a budget refuses.
  bool evict_for_another_tool(const Object& pod);
  // As when etcd has been compacted past them.
  void expire_watches();

  Time throttles_events_until;
  Duration date_error{};                            // Of every reply's Date header.
  std::map<std::string, Time> webhook_hangs_until;  // For evictions, by namespace.

  // Told before a request takes effect on a pod: "evict", "delete" or "patch", which has no grace period.
  std::function<void(const Object& pod, std::string_view verb, Seconds grace)> on_pod_request;
  std::function<void(JsonView event)> on_event;

 private:
  struct Route {
    std::string kind;
    std::string space;
    std::string name;
    std::string subresource;
    Parameters parameters;

    static Route of(const Exchange& exchange);
    [[nodiscard]] bool selects(const Object& object) const;
  };
  struct Watch {
    std::shared_ptr<Exchange> exchange;
    Route route;
  };

  static void tell(const Watch& watch, const Change& change);
  void watch(const std::shared_ptr<Exchange>& exchange, Route route);
  void end_watches(const std::function<bool(const Watch&)>& is_chosen, std::string_view last_words);
  [[nodiscard]] net::Response discover(const std::string& path) const;
  net::Response answer(const Exchange& exchange, const Route& route);
  [[nodiscard]] net::Response list(const Exchange& exchange, const Route& route) const;
  net::Response write(const std::string& method, const Route& route, const Object& stored, json::value body);
  bool take_room_in_budget(const Object& pod);
  net::Response evict(const Object& pod, JsonView options);
  net::Response delete_object(const Route& route, const Object& stored, JsonView options);

  Timeline& timeline_;
  Store& store_;
  bool serves_machines_;
  std::list<Watch> watches_;
};

}  // namespace lifeboat::simulation
