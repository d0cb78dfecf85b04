"""The chart, rendered and on a real API server. tests/system runs its pods."""

import base64
import json
import time

import pytest
import yaml
from fleet import await_drained
from scene import annotated
from workloads import REPLACE_FIRST, App, pool_node

from lab.api import Api, ApiError
from lab.cluster import REPOSITORY
from lab.control_plane import ControlPlane
from lab.guard import CONFIGURATIONS
from lab.helm import CHART, Release, helm
from lab.lifeboat import NOWHERE
from lab.objects import pod_spec, unique
from lab.process import free_port
from lab.waiting import rfc3339, wait_for

OPTIONS = yaml.safe_load((CHART / "options.yaml").read_text())


def render(folder, *flags, **values):
    documents = filter(
        None, yaml.safe_load_all(helm("template", "lifeboat", CHART, *flags, folder=folder, values=values))
    )
    return {(each["kind"], each["metadata"]["name"]): each for each in documents}


def variables_of(workload):
    [container] = workload["spec"]["template"]["spec"]["containers"]
    return {each["name"]: each.get("value") for each in container["env"]}


def resources_of(*roles):
    return {resource for role in roles for rule in role["rules"] for resource in rule["resources"]}


def install(fleet, **values):
    """With no controller, and in the test's own namespace."""
    name = unique("lifeboat")
    release = Release(fleet.cluster, name, fleet.ns.name)
    release.apply({"replicas": 0, **values}, wait=False)
    fleet.callback(release.uninstall, "--no-hooks")
    return name, release


def test_every_value_is_an_option_of_the_binary_and_in_the_schema():
    page = (REPOSITORY / "docs/options.md").read_text()
    known = json.loads((CHART / "values.schema.json").read_text())["properties"]
    assert [name for name, variable in OPTIONS.items() if f"`{variable}`" not in page or name not in known] == []
    assert set(known) - set(OPTIONS) - set(yaml.safe_load((CHART / "values.yaml").read_text())) == {"global"}


def test_by_default_it_has_two_replicas_a_budget_and_no_right_that_a_feature_would_need(tmp_path):
    made = render(tmp_path)
    assert made["Deployment", "lifeboat"]["spec"]["replicas"] == 2
    assert made["PodDisruptionBudget", "lifeboat"]["spec"]["maxUnavailable"] == 1
    assert made["NodeAgent", "lifeboat"]["spec"]["nodes"] == "Interruptible"
    tolerated = [each["key"] for each in made["Deployment", "lifeboat"]["spec"]["template"]["spec"]["tolerations"]]
    assert "node-role.kubernetes.io/control-plane" in tolerated
    assert ("PodTemplate", "lifeboat-reboot") not in made
    assert resources_of(made["ClusterRole", "lifeboat-agent"]) == {"nodes", "nodes/status"}
    features = {"machines", "nodeclaims", "repairpolicies", "configmaps", "jobs", "podtemplates", "nodepools"}
    rules = [*made["ClusterRole", "lifeboat"]["rules"], *made["Role", "lifeboat"]["rules"]]
    assert [
        (each["resources"], each.get("resourceNames"), each["verbs"])
        for each in rules
        if features & {*each["resources"]}
    ] == [
        (["jobs"], None, ["list", "watch"]),
        (["configmaps"], ["cluster-autoscaler-status"], ["get"]),
    ]

    made = render(tmp_path, queueURL=f"{NOWHERE}/1/q", machineAPI="openshift", enableNodeRepair=True)
    assert resources_of(made["ClusterRole", "lifeboat"], made["Role", "lifeboat"]) >= features
    assert variables_of(made["Deployment", "lifeboat"])["MACHINE_API"] == "openshift"


@pytest.mark.parametrize("values", [{}, {"makeRoom": True}, {"rbac": {"makeRoom": True}}])
def test_the_priority_class_and_the_right_to_create_pods_come_only_with_making_room(tmp_path, values):
    made = render(tmp_path, **values)
    has_them = (("PriorityClass", "lifeboat-placeholder") in made, "pods" in resources_of(made["Role", "lifeboat"]))
    assert has_them == (bool(values), bool(values))
    assert variables_of(made["Deployment", "lifeboat"])["MAKE_ROOM"] == str("makeRoom" in values).lower()


def test_values_reach_the_pods_as_they_were_written(tmp_path):
    values = {
        "checkTagBeforeDraining": False,
        "podTerminationGracePeriod": 0,
        "heartbeatUntil": 172800,
        "managedTag": 'a"\n$(B)',
    }
    made = render(tmp_path, **values, podDisruptionBudget={"minAvailable": 1}, enableScheduledEventDraining=False)
    variables = variables_of(made["Deployment", "lifeboat"])
    assert [variables[OPTIONS[name]] for name in values] == ["false", "0", "172800", 'a"\n$$(B)']
    assert made["NodeAgent", "lifeboat"]["spec"]["enableScheduledEventDraining"] is False
    assert "maxUnavailable" not in made["PodDisruptionBudget", "lifeboat"]["spec"]


@pytest.mark.parametrize(
    ("image", "name"),
    [
        ({"tag": 20270104}, ":20270104"),
        ({"tag": "1.20"}, ":1.20"),
        ({"digest": "sha256:" + "a" * 64}, "@sha256:" + "a" * 64),
    ],
)
def test_an_image_is_named_as_it_was_written_for_the_agents_too(tmp_path, image, name):
    made = render(tmp_path, image=image, nodeTerminationGracePeriod=2000000)
    [container] = made["Deployment", "lifeboat"]["spec"]["template"]["spec"]["containers"]
    assert (container["image"], f"--agent-image=localhost/lifeboat{name}" in container["args"]) == (
        f"localhost/lifeboat{name}",
        True,
    )
    assert variables_of(made["Deployment", "lifeboat"])["NODE_TERMINATION_GRACE_PERIOD"] == "2000000"


@pytest.mark.parametrize(
    ("namespace", "create", "is_made"),
    [("ops", "auto", True), ("ops", False, False), ("kube-system", "auto", False), ("kube-system", True, True)],
)
def test_the_quota_that_gke_needs_for_critical_pods_is_made_with_no_server_to_ask(tmp_path, namespace, create, is_made):
    made = render(tmp_path, f"--namespace={namespace}", criticalPodQuota={"create": create})

    assert (("ResourceQuota", "lifeboat-critical-pods") in made) == is_made


def test_that_quota_admits_the_pods_where_the_server_limits_their_priorities_as_gke_does(tmp_path):
    critical = ["system-cluster-critical", "system-node-critical"]
    limited = {
        "resource": "pods",
        "matchScopes": [{"scopeName": "PriorityClass", "operator": "In", "values": critical}],
    }
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    plugin = {
        "name": "ResourceQuota",
        "configuration": {**version, "kind": "ResourceQuotaConfiguration", "limitedResources": [limited]},
    }
    (tmp_path / "admission.json").write_text(
        json.dumps({**version, "kind": "AdmissionConfiguration", "plugins": [plugin]})
    )
    quota = render(tmp_path, criticalPodQuota={"create": True})["ResourceQuota", "lifeboat-critical-pods"]
    with ControlPlane(
        controllers=False, api_flags=[f"--admission-control-config-file={tmp_path}/admission.json"]
    ) as plane:
        api, space = plane.cluster.api, "/api/v1/namespaces/default"

        def refusal(priority):
            try:
                api.create(
                    f"{space}/pods", {"metadata": {"generateName": "a-"}, "spec": pod_spec(priorityClassName=priority)}
                )
            except ApiError as error:
                return str(error)
            return ""

        wait_for("a refusal", lambda: all("insufficient quota" in refusal(each) for each in critical))
        api.create(f"{space}/resourcequotas", quota)
        counted = {"status": {"hard": quota["spec"]["hard"], "used": {"pods": "0"}}}  # As its controller does.
        api.patch(f"{space}/resourcequotas/lifeboat-critical-pods/status", counted)
        wait_for("both to be admitted", lambda: [refusal(each) for each in critical] == ["", ""])


@pytest.mark.parametrize("value", ["managementKubeconfig", "managementKubeconfigSecretName"])
def test_the_management_kubeconfig_reaches_the_controller_and_the_cleanup(tmp_path, value):
    made = render(tmp_path, machineAPI="cluster-api", **{value: "given"})
    [job] = [each for (kind, _), each in made.items() if kind == "Job"]

    for workload in (made["Deployment", "lifeboat"], job):
        pod = workload["spec"]["template"]["spec"]
        [container], [volume] = pod["containers"], pod["volumes"]
        name, [item] = volume["secret"]["secretName"], volume["secret"]["items"]
        assert (
            f"--management-kubeconfig={container['volumeMounts'][0]['mountPath']}/{item['path']}" in container["args"]
        )
        if value == "managementKubeconfig":
            assert base64.b64decode(made["Secret", name]["data"][item["key"]]) == b"given"
            assert made["Secret", name]["metadata"].get("annotations", {}).get("helm.sh/hook") == workload[
                "metadata"
            ].get("annotations", {}).get("helm.sh/hook")
        else:
            assert name == "given"
    assert "machines" not in resources_of(made["ClusterRole", "lifeboat"])


def test_the_harness_installs_no_reboot_job_where_it_has_not_started_each_nodes_init(fleet):
    fleet.node()
    with pytest.raises(ValueError, match="whose init the lab has started"):
        install(fleet, enableNodeRepair=True, rebootJob={"enabled": True})


def test_monitors_turn_on_the_ports_that_they_scrape(tmp_path):
    made = render(
        tmp_path,
        serviceMonitor={"create": True, "labels": {"team": "a"}},
        podMonitor={"create": True},
        openshift={"securityContextConstraints": True},
    )
    pod = made["Deployment", "lifeboat"]["spec"]["template"]
    service, monitor = made["Service", "lifeboat"], made["ServiceMonitor", "lifeboat"]
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] == pod["spec"]["containers"][0]["ports"][0]["name"]
    assert monitor["metadata"]["labels"]["team"] == "a"
    assert variables_of(made["Deployment", "lifeboat"])["ENABLE_PROMETHEUS_SERVER"] == "true"
    assert made["NodeAgent", "lifeboat"]["spec"]["enablePrometheusServer"] is True
    assert made["SecurityContextConstraints", "lifeboat-agent"]["allowHostNetwork"] is True


@pytest.mark.parametrize("agents", [{}, {"rebootSentinel": "/var/run/reboot-required"}])
def test_on_openshift_only_agents_with_a_sentinel_may_mount_a_host_path(tmp_path, agents):
    made = render(tmp_path, openshift={"securityContextConstraints": True}, nodeAgent=agents)
    allowed = [name for (_, name), each in made.items() if each.get("allowHostDirVolumePlugin")]
    assert allowed == (["lifeboat-agent"] if agents else [])


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"queueUrl": "x"}, "queueUrl"),
        ({"machineAPI": "karpenter"}, "machineAPI"),
        ({"rebalanceExpiry": "60"}, "rebalanceExpiry"),
        ({"standaloneAgents": True, "enableNodeRepair": True}, "need the controller"),
        ({"standaloneAgents": True, "evictionGuard": {"enabled": True}}, "need the controller"),
        ({"evictionGuard": {"maxHold": "5"}}, "maxHold"),
        ({"rebootJob": {"enabled": True}}, "needs enableNodeRepair"),
        ({"standaloneAgents": True, "makeRoom": True}, "makeRoom needs the controller"),
        ({"managementKubeconfig": "a", "managementKubeconfigSecretName": "b"}, "not both"),
    ],
)
def test_bad_values_are_refused_by_name(tmp_path, values, cause):
    with pytest.raises(RuntimeError, match=cause):
        render(tmp_path, **values)


def agents_token(fleet, release, node=None):
    """Bound to a pod on `node`, if one is given."""
    spec = {}
    if node:
        uid = fleet.ns.run_pod(
            "agent", node, annotated({"lifeboat.sh/drain": "skip"}), serviceAccountName=f"{release}-agent"
        )["metadata"]["uid"]
        spec = {"boundObjectRef": {"kind": "Pod", "apiVersion": "v1", "name": "agent", "uid": uid}}
    return fleet.api.create(f"{fleet.ns.path}/serviceaccounts/{release}-agent/token", {"spec": spec})["status"]["token"]


def refusal_at(api, path, change):
    try:
        api.patch(path, change)
    except ApiError as error:
        return str(error)
    return ""


def test_a_standalone_agent_can_set_only_lifeboats_own_marks_and_that_is_enough_for_a_drain(fleet):
    node = fleet.node({"pool": "web"})
    node.patch({"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}})
    name, _ = install(fleet, standaloneAgents=True, daemonsetNodeSelector={"no": "node"}, replicas=0)
    token = agents_token(fleet, name, node)
    agent = Api(fleet.cluster.port, fleet.cluster.authority.client_context(), token)
    fleet.blocked_pod("db", node)
    pod_status = f"{fleet.ns.path}/pods/db/status"
    wait_for(
        "the policy to apply",
        lambda: "its own marks" in refusal_at(agent, node.path + "?dryRun=All", {"metadata": {"labels": {"a": "b"}}}),
    )
    for path, change in (
        (node.path, {"metadata": {"labels": {"pool": None}}}),
        (node.path, {"metadata": {"annotations": {"lifeboat.sh/do-not-repair": "true"}}}),
        (node.path, {"spec": {"taints": []}}),
        (node.path, {"spec": {"podCIDR": "10.0.0.0/24"}}),
        (pod_status, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}),
        (pod_status, {"metadata": {"labels": {"app": None}}}),
    ):
        assert "a Lifeboat agent may change" in refusal_at(agent, path, change), change

    flags = [f"--node-name={node.name}", f"--kubeconfig={fleet.cluster.kubeconfig({'token': token})}"]
    process = fleet.launch(
        ["agent", *flags, "--taint-node", "--exclude-from-load-balancers", "--enable-out-of-service-taint"]
    )
    node.add_notice("by-hand", "Manual", deadline=rfc3339(time.time() + 8))
    wait_for("all its marks", lambda: len(node.taints()) == 3)
    node.annotate("notice.lifeboat.sh/by-hand", None)
    wait_for("the node to be restored", lambda: not node.is_cordoned())
    assert list(node.taints()) == ["dedicated"]
    assert process.lines_with("ValidatingAdmissionPolicy") == []


def test_an_agent_can_change_only_its_own_nodes_notices_and_conditions(fleet):
    own, other = fleet.node(), fleet.node()
    own.annotate("theirs", "1")
    name, _ = install(fleet)

    def client(node=None):
        return Api(fleet.cluster.port, fleet.cluster.authority.client_context(), agents_token(fleet, name, node))

    def refusal(api, node, change):
        return refusal_at(api, f"{node.path}/status", change)

    agent = client(own)
    report = {
        "metadata": {"annotations": {"notice.lifeboat.sh/x": "{}"}},
        "status": {"conditions": [{"type": "Terminating", "status": "True"}]},
    }
    wait_for("the policy to apply", lambda: "only on its own Node" in refusal(agent, other, report))
    assert "only on its own Node" in refusal(client(), own, report)
    assert refusal(agent, own, report) == ""
    for metadata in (
        {"labels": {"a": "b"}},
        {"annotations": {"theirs": None}},
        {"annotations": {"lifeboat.sh/evacuation": "{}"}},
        {"finalizers": ["a.invalid/b"]},
    ):
        assert "only its notices" in refusal(agent, own, {"metadata": metadata}), metadata
    for status in ({"conditions": [{"type": "Ready", "status": "False"}]}, {"nodeInfo": {"bootID": "x"}}):
        assert "not the kubelet's" in refusal(agent, own, {"status": status}), status
    with pytest.raises(ApiError, match="HTTP 403"):
        agent.create(
            f"{fleet.ns.path}/pods/agent/eviction",
            {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "agent"}},
        )


def test_turning_machines_off_leaves_the_right_to_remove_the_hooks_for_one_release(fleet):
    name, release = install(fleet, machineAPI="cluster-api")

    def verbs_after_upgrade():
        release.apply({"replicas": 0}, wait=False)
        rules = fleet.api.get(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{name}")["rules"]
        return [each["verbs"] for each in rules if each["resources"] == ["machines"]]

    assert [verbs_after_upgrade(), verbs_after_upgrade()] == [[["list", "patch"]], []]


def controllers_token(fleet, release):
    return fleet.api.create(f"{fleet.ns.path}/serviceaccounts/{release}/token", {"spec": {}})["status"]["token"]


def test_the_controller_can_set_only_its_own_marks_and_that_is_enough_to_replace_a_pod_first(fleet):
    node = pool_node(fleet)
    app = App(fleet, annotations=REPLACE_FIRST)
    name, _ = install(fleet, makeRoom=True, nodeAgent={"create": False})
    token = controllers_token(fleet, name)
    controller = Api(fleet.cluster.port, fleet.cluster.authority.client_context(), token)
    pod = f"{fleet.ns.path}/pods/{app.first[0]}"
    image = {"spec": {"containers": [{"name": "app", "image": "evil.invalid/miner"}]}}
    wait_for(
        "the policy to apply", lambda: "may change a pod only" in refusal_at(controller, f"{pod}?dryRun=All", image)
    )

    for path, change in (
        (pod, {"metadata": {"labels": {"app": "database"}}}),
        (pod, {"metadata": {"labels": {"pod-template-hash": "another"}}}),
        (pod, {"metadata": {"annotations": {"container.apparmor.invalid/app": "unconfined"}}}),
        (pod, {"spec": {"activeDeadlineSeconds": 1}}),
        (f"{pod}/status", {"status": {"podIP": "10.9.9.9", "podIPs": [{"ip": "10.9.9.9"}]}}),
        (node.path, {"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}}),
        (node.path, {"spec": {"taints": [{"key": "other", "effect": "NoExecute"}]}}),
    ):
        assert "Lifeboat's controller may change" in refusal_at(controller, path, change), change
    with pytest.raises(ApiError, match="only unprivileged"):
        controller.create(f"{fleet.ns.path}/pods", {"metadata": {"name": "root"}, "spec": pod_spec(hostPID=True)})

    fleet.kubeconfig = fleet.cluster.kubeconfig({"token": token})
    process = fleet.start(f"--leader-election-id={name}", "--make-room", "--taint-node")
    pool_node(fleet)
    node.add_notice("by-hand", "Manual")
    await_drained(node)
    app.await_whole()
    assert node.events("ReplacingPod")
    assert process.lines_with("ValidatingAdmissionPolicy") == []


def test_the_guards_rights_come_only_with_it_and_it_renders_the_same_each_time(tmp_path):
    on = {"evictionGuard": {"enabled": True}}
    for values in ({}, on | {"dryRun": True}):
        made = render(tmp_path, **values)
        assert [name for _, name in made if "guard" in name] == []
        assert not {"secrets", "validatingwebhookconfigurations"} & resources_of(
            made["ClusterRole", "lifeboat"], made["Role", "lifeboat"]
        )

    made, without = render(tmp_path, **on), render(tmp_path)
    added = [
        each
        for kind in ("ClusterRole", "Role")
        for each in made[kind, "lifeboat"]["rules"]
        if each not in without[kind, "lifeboat"]["rules"]
    ]
    assert [(each["resources"], each["resourceNames"]) for each in added] == [
        (["validatingwebhookconfigurations"], ["lifeboat-guard"]),
        (["secrets"], ["lifeboat-guard"]),
    ]
    [webhook] = made["ValidatingWebhookConfiguration", "lifeboat-guard"]["webhooks"]
    assert (webhook["failurePolicy"], webhook["timeoutSeconds"], render(tmp_path, **on) == made) == ("Ignore", 2, True)


def test_of_its_webhook_the_controller_can_change_only_what_it_needs_to(fleet):
    name, release = install(fleet, evictionGuard={"enabled": True}, nodeAgent={"create": False})
    token = controllers_token(fleet, name)
    controller = Api(fleet.cluster.port, fleet.cluster.authority.client_context(), token)
    path = f"{CONFIGURATIONS}/{name}-guard"
    [stored] = fleet.api.get(path)["webhooks"]

    def refusal(change):
        return refusal_at(controller, f"{path}?dryRun=All", {"webhooks": [{"name": stored["name"]} | change]})

    wait_for("the policy to apply", lambda: "may change only the caBundle" in refusal({"failurePolicy": "Fail"}))
    for change in (
        {"rules": [stored["rules"][0] | {"resources": ["secrets"]}]},
        {"clientConfig": {"service": {"namespace": "elsewhere"}}},
        {"clientConfig": {"service": None, "url": "https://elsewhere.invalid"}},
        {"matchConditions": None},
        stored | {"name": "second.lifeboat.sh"},
    ):
        assert "ValidatingAdmissionPolicy" in refusal(change), change

    fleet.kubeconfig = fleet.cluster.kubeconfig({"token": token})
    guard = ["--enable-eviction-guard", f"--eviction-guard-port={free_port()}", "--listen-address=127.0.0.1"]
    process = fleet.start(f"--leader-election-id={name}", *guard)
    config = wait_for(
        "its caBundle", lambda: (found := fleet.api.get(path)["webhooks"][0]["clientConfig"]).get("caBundle") and found
    )
    assert process.lines_with("Cannot") == []
    fleet.stop(process)
    release.apply({"replicas": 0, "evictionGuard": {"enabled": True, "maxHold": "1m"}}, wait=False)
    assert fleet.api.get(path)["webhooks"][0]["clientConfig"] == config
    assert "tls.key" in fleet.api.get(f"{fleet.ns.path}/secrets/{name}-guard")["data"]


def test_the_rendered_chart_applies_twice_with_other_values_after_the_platform_has_added_a_pull_secret(fleet):
    name, manifest = unique("lifeboat"), fleet.folder / "rendered.yaml"

    def apply(tag):
        values = {"replicas": 0, "image": {"tag": tag}, "nodeAgent": {"create": False}}
        rendered = helm("template", name, CHART, f"--namespace={fleet.ns.name}", folder=fleet.folder, values=values)
        manifest.write_text(rendered)
        fleet.cluster.kubectl("apply", "--server-side", "-f", manifest)

    apply("1")
    fleet.callback(fleet.cluster.kubectl, "delete", "--wait=false", "-f", manifest)
    for account in fleet.api.items(f"{fleet.ns.path}/serviceaccounts"):
        path = f"{fleet.ns.path}/serviceaccounts/{account['metadata']['name']}"
        fleet.api.patch(path, {"imagePullSecrets": [{"name": "dockercfg"}]})
    apply("2")

    for job in fleet.api.items(f"/apis/batch/v1/namespaces/{fleet.ns.name}/jobs"):
        assert variables_of(job)["UNINSTALLED_DEPLOYMENT"] == name
    assert fleet.api.get(f"{fleet.ns.path}/serviceaccounts/{name}")["imagePullSecrets"] == [{"name": "dockercfg"}]


def test_on_openshift_the_controller_may_make_a_placeholder_with_a_host_port(tmp_path):
    for makes_room in (False, True):
        made = render(tmp_path, openshift={"securityContextConstraints": True}, makeRoom=makes_room)
        assert made["SecurityContextConstraints", "lifeboat-controller"]["allowHostPorts"] is makes_room
