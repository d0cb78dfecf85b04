"""The simulator's written scenarios on the real API server, which must go through the same states as the model."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from lab import aws_events
from lab.cluster import REPOSITORY
from lab.objects import NOTICE_PREFIX, is_ready, pod_spec
from lab.platforms import CLUSTER_API
from lab.servers import Reply
from lab.waiting import wait_for

SCENARIOS = sorted((REPOSITORY / "tests/simulation/scenarios").glob("*.json"))


class Replay:
    def __init__(self, estate, scenario):
        self.estate, self.scenario = estate, scenario
        self.nodes = estate.ec2_nodes(scenario["nodes"])
        self.flags = scenario.get("policyFlags", []) + scenario.get("controllerFlags", [])
        self.first_pods = {}
        for app in scenario["apps"]:
            self.add_app(app)
        if scenario.get("noisePercent"):
            self.add_noise(scenario["noisePercent"] / 100)
        self.start()
        if "--machine-api=cluster-api" in self.flags:
            self.machines = [estate.hooked_machine(CLUSTER_API, node) for node in self.nodes]
            estate.run_platform(CLUSTER_API)

    def start(self):
        self.controller = (self.estate.start_on_queue if self.scenario.get("queue") else self.estate.start)(*self.flags)

    def pods_of(self, name):
        return self.estate.api.items(f"{self.estate.ns.path}/pods?labelSelector=app={name}")

    def add_app(self, app):
        name, ns = app["name"], self.estate.ns
        wishes = {"lifeboat.sh/drain": app.get("drain", ""), "lifeboat.sh/drain-order": app.get("order", "")}
        metadata = {"labels": {"app": name}, "annotations": wishes}
        grace = {"terminationGracePeriodSeconds": app.get("grace", 30)}
        template = {"metadata": metadata, "spec": pod_spec(nodeSelector={name: "here"}, **grace)}
        if app["kind"] != "Pod":
            ns.add_workload(
                f"{app['kind'].lower()}s", name, template, **({"replicas": 0} if "Dep" in app["kind"] else {})
            )
        for count, number in enumerate(app["nodes"], 1):
            self.allow(name, [number] if app["kind"] == "Deployment" else app["nodes"][:count])
            if app["kind"] == "Pod":
                ns.add_pod(f"{name}-{count}", self.nodes[number], metadata, **grace)
            elif app["kind"] == "Deployment":
                self.estate.api.patch(
                    f"/apis/apps/v1/namespaces/{ns.name}/deployments/{name}", {"spec": {"replicas": count}}
                )
            wait_for(f"pod {count} of {name}", lambda count=count: sum(map(is_ready, self.pods_of(name))) == count)
        if app["kind"] == "Deployment":
            self.allow(name, range(len(self.nodes)))
        if "minAvailable" in app:
            ns.add_budget(name, name, app["minAvailable"])
        numbers = {node.name: number for number, node in enumerate(self.nodes)}
        for pod in self.pods_of(name):
            self.first_pods[pod["metadata"]["name"]] = f"{name} on node{numbers[pod['spec']['nodeName']]}"

    def allow(self, app, numbers):
        for number, node in enumerate(self.nodes):
            node.patch({"metadata": {"labels": {app: "here" if number in numbers else None}}})

    def add_noise(self, share):
        meddler, dice = self.estate.meddler(), random.Random(0)

        def meddle(request):
            if "/leases" in request.path or dice.random() >= share:
                return None
            fault = dice.choice([409, 429, 500, 503, "reply lost"])
            if fault != "reply lost":
                return Reply(fault, json.dumps({"kind": "Status", "code": fault}).encode())
            if request.method != "GET":
                list(meddler.forward(request).body)
            return b""

        meddler.intercept = meddle

    def steps(self):
        """By their time in the model."""
        steps = [(self.scenario["relief"], {"what": "relief"})]
        for happening in self.scenario["happenings"]:
            steps.append((happening["at"], happening))
            if happening["what"] == "drain":
                steps.append((happening["at"] + happening["time"], {**happening, "what": "restore"}))
        return [[step for at, step in steps if at == time] for time in sorted({at for at, _ in steps})]

    def take(self, step):
        node = self.nodes[step.get("subject", 0)]
        match step["what"]:
            case "spot":
                self.estate.queue.send(aws_events.spot(node.instance_id, age=120 - step["time"]))
            case "rebalance":
                self.estate.queue.send(aws_events.rebalance(node.instance_id))
            case "drain":
                node.add_notice("manual", "Manual")
            case "restore":
                node.annotate(NOTICE_PREFIX + "manual", None)
            case "delete-machine":
                self.machines[step["subject"]].delete()
            case "crash":
                self.estate.crash_leader(self.controller)
                self.start()
            case "relief":
                self.estate.api.delete(self.estate.ns.budgets_path)
            case other:
                assert other == "look"

    def outcome(self):
        fates = dict.fromkeys(self.first_pods, "running")
        requests = self.estate.requests
        for verb, made in {"evict": requests.evictions(), "delete": requests.deletions()}.items():
            fates |= {each.name: verb for each in made if each.accepted and fates.get(each.name) == "running"}
        outcome = {"pods": sorted(f"{self.first_pods[name]}: {fate}" for name, fate in fates.items())}
        for number, node in enumerate(self.nodes):
            if stored := self.estate.api.find(node.path):
                outcome[f"node{number}"] = sorted(marks_on(stored))
        return outcome


def marks_on(node):
    if node["spec"].get("unschedulable"):
        yield "cordon"
    for taint in node["spec"].get("taints", []):
        if not taint["key"].startswith("node.kubernetes.io/"):
            yield f"taint {taint['key']}"
    for condition in node["status"]["conditions"]:
        if condition["type"] != "Ready":
            yield f"condition {condition['type']}={condition['status']}"
    for key, text in node["metadata"].get("annotations", {}).items():
        if key.startswith(NOTICE_PREFIX):
            notice = json.loads(text)
            yield f"notice {notice['kind']} {notice.get('doneReason', notice.get('action', ''))}"


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_the_real_cluster_goes_through_the_modelled_states(estate, path: Path):
    simulated = subprocess.check_output([REPOSITORY / "build/release/simulator", "--stages", path], text=True)
    states = [json.loads(line) for line in simulated.splitlines()]
    assert states[0] != states[-1]
    replay = Replay(estate, json.loads(path.read_text()))

    for state, steps in zip(states, replay.steps(), strict=True):
        try:
            wait_for("the modelled state", lambda state=state: replay.outcome() == state, timeout=90, interval=0.2)
        except TimeoutError:
            pytest.fail(f"before {steps}:\nmodelled {state}\nreal     {replay.outcome()}")
        for step in steps:
            replay.take(step)
