#include "engine/watches/deployment_watch.hpp"

#include "kube/paging.hpp"
#include "store/objects.hpp"
#include "store/workloads.hpp"

namespace lifeboat::engine {
namespace {

std::string owning_deployment(JsonView replica_set) {
  const JsonView owner = store::controller_of(replica_set);
  return owner["kind"].text() == "Deployment" && owner["apiVersion"].text() == "apps/v1" ? owner["name"].text() : "";
}

}  // namespace

DeploymentWatch::DeploymentWatch(kube::Client& client, Log log, const std::string& key)
    : client_(client),
      log_(std::move(log)),
      space_(key.substr(0, key.find('/'))),
      replica_set_(key.substr(key.find('/') + 1)) {
  tasks_.spawn(load());
  tasks_.spawn(time_out());
}

const Deployment* DeploymentWatch::deployment() const {
  return deployments_ && !deployments_->items().empty() ? &deployments_->items().begin()->second : nullptr;
}

std::optional<DeploymentView> DeploymentWatch::view() const {
  using enum kube::CacheState;
  if (!dependencies_known_ || (deployments_ && deployments_->state() == Loading) ||
      (replicas_ && replicas_->state() == Loading)) {
    return has_timed_out_ ? std::optional(DeploymentView{.unreadable = "its Deployment cannot be read"}) : std::nullopt;
  }
  if ((deployments_ && deployments_->state() == Forbidden) || (replicas_ && replicas_->state() == Forbidden)) {
    return DeploymentView{.unreadable = "Lifeboat may not read its Deployment and that one's pods"};
  }
  DeploymentView view = dependencies_;
  if (replicas_) {
    view.deployment = deployment();
    view.replicas = replicas_->pointers();
  }
  return view;
}

Task<> DeploymentWatch::time_out() {
  co_await client_.loop().sleep(replacement_timeout);
  has_timed_out_ = true;
  notify(nullptr);
}

Task<> DeploymentWatch::load() {
  Loop& loop = client_.loop();
  FailureLog failures(loop, log_, "read what replace-first needs");
  for (Backoff pauses(200ms, 4s);; co_await loop.sleep(pauses.next(loop))) {
    const auto read = co_await read_dependencies();
    if (read) {
      break;
    }
    failures.report(read.error().text());
    if (read.error().is_refusal()) {
      dependencies_.unreadable = read.error().text();
      break;
    }
  }
  dependencies_known_ = true;
  notify(nullptr);
}

Task<kube::ApiResult<>> DeploymentWatch::read_dependencies() {
  const auto replica_set =
      co_await client_.call({.path = kube::path_of("apps/v1", space_, "replicasets", replica_set_)});
  CO_RETURN_IF_ERROR(kube::ignore_not_found(replica_set));
  // A rollout can remove the ReplicaSet of a detached pod, whose Deployment still wants its replicas.
  const std::string name =
      replica_set ? owning_deployment(JsonView(*replica_set)) : replica_set_.substr(0, replica_set_.rfind('-'));
  if (name.empty()) {
    co_return {};
  }
  DeploymentView found;
  const auto services = co_await kube::list_objects(
      client_, {.path = kube::path_of("v1", space_, "services"), .start_from_cache = true}, [&](JsonView object) {
        if (Service service = store::decode_service(object); service.selector.contains(hash_label)) {
          found.services.push_back(std::move(service));
        }
      });
  CO_RETURN_IF_ERROR(services);
  const JsonView volumes = replica_set ? JsonView(*replica_set)["spec"]["template"]["spec"]["volumes"] : JsonView();
  for (const JsonView volume : volumes.items()) {
    const std::string claim_name = volume["persistentVolumeClaim"]["claimName"].text();
    if (claim_name.empty()) {
      continue;
    }
    const auto claim =
        co_await client_.call({.path = kube::path_of("v1", space_, "persistentvolumeclaims", claim_name)});
    CO_RETURN_IF_ERROR(kube::ignore_not_found(claim));
    if (claim && store::is_exclusive_claim(JsonView(*claim))) {
      found.exclusive_claims.insert(claim_name);
    }
  }
  dependencies_ = std::move(found);
  deployments_.emplace(
      client_, log_,
      kube::Query{.what = "Deployments", .path = kube::path_of("apps/v1", space_, "deployments"), .only_name = name},
      store::decode_deployment);
  deployment_subscription_ = deployments_->subscribe([this](const Deployment*) {
    if (!replicas_ && deployment() != nullptr) {
      replicas_.emplace(client_, log_,
                        kube::Query{.what = "a Deployment's pods",
                                    .path = kube::path_of("v1", space_, "pods"),
                                    .label_selector = store::encode_selector(deployment()->selector)},
                        store::decode_pod);
      replica_subscription_ = replicas_->subscribe([this](const Pod* changed) { notify(changed); });
    }
    notify(nullptr);
  });
  co_return {};
}

}  // namespace lifeboat::engine
