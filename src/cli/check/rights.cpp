#include "cli/check/findings.hpp"
#include "providers/machine_api/platform.hpp"

namespace lifeboat::cli {
namespace {

struct Right {
  std::string verbs;     // With spaces between.
  std::string resource;  // As `kubectl auth can-i` takes it: "leases.coordination.k8s.io", "nodes/status".
  bool is_in_own_namespace = false;
  std::string name;
};
using Rights = std::vector<Right>;

void add_if(bool is_needed, Rights& rights, const Rights& more) {
  rights.insert(rights.end(), more.begin(), is_needed ? more.end() : more.begin());
}

Rights rights_to_drain(const app::Settings& settings) {
  Rights rights = {{"get list patch", "nodes"}, {"list", "pods"}, {"create", "pods/eviction"}};
  add_if(settings.emit_events, rights, {{"create", "events"}});
  add_if(settings.policy.at_deadline == AtDeadline::Delete, rights, {{"delete", "pods"}});
  add_if(settings.policy.rules.replace_first.value_or(!settings.nth.stands_in), rights,
         {{"patch", "pods"}, {"list", "services"}, {"get", "persistentvolumeclaims"}, {"list", "deployments.apps"}});
  // In NTH's place it does without the rest.
  add_if(!settings.nth.stands_in, rights,
         {{"watch", "nodes"},
          {"patch", "nodes/status"},
          {"watch", "pods"},
          {"list watch", "poddisruptionbudgets.policy"},
          {"list watch", "pauses.lifeboat.sh"},
          {"list watch", "drainrules.lifeboat.sh"},
          {"list watch", "namespaces"},
          {"list watch", "deployments.apps"},
          {"list watch", "statefulsets.apps"},
          {"list watch", "jobs.batch"},
          {"get", "replicasets.apps/scale"},
          {"get", "leases.coordination.k8s.io"}});
  add_if(!settings.nth.stands_in && settings.policy.at_deadline == AtDeadline::Delete, rights,
         {{"patch", "pods/status"}});
  return rights;
}

Rights rights_of_agent(const app::Settings& settings) {
  return settings.report_only ? Rights{{"get list watch", "nodes"}, {"patch", "nodes/status"}}
                              : rights_to_drain(settings);
}

Rights rights_of_controller(const app::Settings& settings) {
  Rights rights = rights_to_drain(settings);
  if (settings.nth.stands_in) {
    return rights;
  }
  add_if(true, rights, {{"get", "persistentvolumeclaims"}, {"list watch", "volumeattachments.storage.k8s.io"}});
  add_if(settings.history_retention > 0s, rights, {{"list create patch delete", "evacuations.lifeboat.sh"}});
  add_if(settings.leader_elect, rights,
         {{"create", "leases.coordination.k8s.io", true},
          {"update", "leases.coordination.k8s.io", true, settings.lease_name}});
  add_if(!settings.queue.url.empty(), rights,
         {{"create", "configmaps", true}, {"get patch", "configmaps", true, settings.lease_name + "-hooks"}});
  add_if(settings.eviction_guard && !settings.dry_run, rights,
         {{"get patch", "secrets", true, settings.eviction_guard_name()},
          {"get patch", "validatingwebhookconfigurations.admissionregistration.k8s.io", false,
           settings.eviction_guard_name()}});
  add_if(settings.policy.rules.make_room, rights, {{"create delete", "pods", true}, {"get", "persistentvolumes"}});
  add_if(settings.repair, rights,
         {{"list watch", "repairpolicies.lifeboat.sh"}, {"patch", "repairpolicies.lifeboat.sh/status"}});
  add_if(settings.maintenance, rights,
         {{"list watch", "maintenances.lifeboat.sh"}, {"patch", "maintenances.lifeboat.sh/status"}});
  add_if(settings.repair || settings.maintenance, rights, {{"get", "podtemplates", true}});
  add_if(!settings.agents.image.empty(), rights,
         {{"list watch", "nodeagents.lifeboat.sh"},
          {"patch", "nodeagents.lifeboat.sh/status"},
          {"list watch create patch delete", "daemonsets.apps", true}});
  if (const auto* platform = providers::find_hooked_platform(settings.machine_api);
      platform != nullptr && !settings.scope.is_remote()) {
    rights.push_back({"list watch patch delete", platform->related(platform->resource).text()});
  }
  return rights;
}

// With no `daemons`, of the command's own credentials.
kube::Call review_of(std::string_view verb, const Right& right, const Daemons* daemons,
                     const std::string& own_namespace) {
  const std::size_t slash = std::min(right.resource.find('/'), right.resource.size());
  const std::size_t dot = std::min(right.resource.find('.'), slash);
  const auto after = [&](std::size_t mark, std::size_t end) {
    return mark < end ? right.resource.substr(mark + 1, end - mark - 1) : "";
  };
  json::object spec;
  spec["resourceAttributes"] = json::object{{"verb", verb},
                                            {"resource", right.resource.substr(0, dot)},
                                            {"group", after(dot, slash)},
                                            {"subresource", after(slash, right.resource.size())},
                                            {"namespace", right.is_in_own_namespace ? own_namespace : ""},
                                            {"name", right.name}};
  if (daemons != nullptr) {
    spec["user"] = fmt::format("system:serviceaccount:{}:{}", own_namespace, daemons->service_account);
    spec["groups"] =
        json::array{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + own_namespace};
  }
  return kube::idempotent_post(
      fmt::format("/apis/authorization.k8s.io/v1/{}subjectaccessreviews", daemons != nullptr ? "" : "self"),
      nested({"spec"}, std::move(spec)));
}

Task<Finding> review(kube::Client& client, std::string who, Rights rights, const Daemons* daemons) {
  const std::string own_namespace = daemons != nullptr ? daemons->namespace_name : client.default_namespace();
  std::vector<std::string> missing;
  std::size_t count = 0;
  for (const Right& right : rights) {
    for (const std::string_view verb : split(right.verbs, ' ')) {
      const auto reply = co_await client.call(review_of(verb, right, daemons, own_namespace));
      if (!reply) {
        co_return unknown(fmt::format("the rights of {} cannot be reviewed: {}", who, reply.error().text()),
                          "run this as someone who may create subjectaccessreviews");
      }
      ++count;
      if (!JsonView(*reply)["status"]["allowed"].is_true()) {
        missing.push_back(
            fmt::format("{} {}{}", verb, right.resource, right.is_in_own_namespace ? " in " + own_namespace : ""));
      }
    }
  }
  co_return missing.empty()
      ? Finding{.message = fmt::format("{} has all {} that it needs", who, count)}
      : failure(fmt::format("{} may not {}", who, join(missing, ", ")),
                "upgrade the chart with rbac.create=true, or add these to its roles, as in deploy/*-rbac.yaml");
}

}  // namespace

Task<Findings> check_rights(Context& context, const Install& install) {
  Findings findings;
  for (const auto& [all, rights_of] :
       {std::pair{&install.controllers, &rights_of_controller}, std::pair{&install.agents, &rights_of_agent}}) {
    for (const auto& [key, each] : *all) {
      const std::string who = fmt::format("service account {}/{}", each.namespace_name, each.service_account);
      findings.push_back(co_await review(context.client, who, rights_of(each.settings), &each));
    }
  }
  if (findings.empty()) {
    findings.push_back(co_await review(context.client,
                                       "this command's user, who stands in for a controller that is not a pod,",
                                       rights_of_controller(context.all_settings), nullptr));
  }
  co_return findings;
}

}  // namespace lifeboat::cli
