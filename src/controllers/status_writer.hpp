#pragma once

#include <map>

#include "engine/effects.hpp"
#include "kube/cache.hpp"
#include "runtime/work_queue.hpp"

namespace lifeboat::controllers {

// Patches the status of one kind of resource, one request at a time. A newer patch replaces one that has not gone out.
template <class T>
class StatusWriter : NonCopyable {
 public:
  StatusWriter(kube::Client& client, engine::Effects& effects, const Log& log, std::string_view kind,
               kube::Cache<T>& cache)
      : client_(client),
        effects_(effects),
        what_(fmt::format("update the status of a {}", kind)),
        cache_(cache),
        failures_(client.loop(), log, what_) {}

  // `patch` is empty if the status is up to date.
  void write(const std::string& name, std::optional<kube::Call> patch) {
    patches_.erase(name);
    if (patch && effects_.permit(what_)) {
      patches_.emplace(name, std::move(*patch));
      queue_.add(name);
    }
  }

 private:
  Task<WorkQueue::Pass> send(std::string name) {
    auto patch = patches_.extract(name);
    if (!patch) {
      co_return std::nullopt;
    }
    const auto reply = co_await client_.call(patch.mapped());
    if (reply) {
      failures_.resolve();
      cache_.update_from_response(JsonView(*reply));
    }
    // A conflict means that the object has changed, which leads to a new patch.
    if (reply || reply.error().code == 409 || cache_.find(name) == nullptr) {
      co_return std::nullopt;
    }
    failures_.report(reply.error().text());
    patches_.insert(std::move(patch));
    co_return fail("{}", reply.error().text());
  }

  kube::Client& client_;
  engine::Effects& effects_;
  std::string what_;
  kube::Cache<T>& cache_;
  std::map<std::string, kube::Call> patches_;
  FailureLog failures_;
  WorkQueue queue_{client_.loop(), 1, std::bind_front(&StatusWriter::send, this)};
};

}  // namespace lifeboat::controllers
