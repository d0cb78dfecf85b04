"""Holds `plan`'s fit check to the real kube-scheduler, on generated cases.

Each case has nodes of its own. The plan says whether its pod's replacement would fit. Then the node is cordoned and the
pod deleted, and the scheduler gets a twin of it.
"""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from by_hand import Command
from scene import Stage
from workloads import add_bound_claim

from lab.autoscaler import is_unschedulable
from lab.control_plane import ControlPlane
from lab.objects import Namespace, Node
from lab.waiting import wait_for

CASES = 300
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
GPU = "example.org/gpu"
DRIVER = "disk.example.org"


class Case:
    def __init__(self, api, seed):
        self.api, self.seed, self.dice = api, seed, random.Random(seed)
        self.spaces = [Namespace(api, f"case-{seed}-{each}") for each in "ab"]
        api.patch(self.spaces[1].path, {"metadata": {"labels": {"team": "b"}}})
        self.zone = f"lab.invalid/zone-{seed}"
        self.nodes = [self.add_node(index) for index in range(self.dice.randint(2, 4))]
        for index in range(self.dice.randint(0, 5)):
            self.add_neighbour(f"other-{index}")
        owner = api.create(f"{self.spaces[0].path}/configmaps", {"metadata": {"name": "owner"}})["metadata"]
        reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"], "controller": True}
        self.metadata = {"labels": {"app": "web", "version": "2"}, "ownerReferences": [reference]}
        self.spec = self.subject()
        self.spaces[0].add_pod("subject", self.nodes[0], self.metadata, **self.spec)

    def sometimes(self, chance, **fields):
        return fields if self.dice.random() < chance else {}

    def add_node(self, index):
        pick = self.dice.choice
        labels = {"case": str(self.seed), "disk": pick(["ssd", "hdd"]), "generation": pick(["4", "10"])}
        labels |= self.sometimes(0.9, **{self.zone: pick("ab")}) | ({} if index else {"lifecycle": "Ec2Spot"})
        offered = {
            "cpu": pick(["1500m", "2", "4"]),
            "memory": pick(["2G", "2Gi", "8Gi"]),
            "pods": pick(["2", "9", "9"]),
        }
        offered |= self.sometimes(0.5, **{GPU: "1"})
        node = Node(self.api, f"case-{self.seed}-{index}", labels, status={"capacity": offered, "allocatable": offered})
        taint = {
            "key": "dedicated",
            "value": pick("xy"),
            "effect": pick(["NoSchedule", "NoExecute", "PreferNoSchedule"]),
        }
        node.patch({"spec": self.sometimes(0.2, taints=[taint]) | self.sometimes(0.05, unschedulable=True)})
        driver = {"name": DRIVER, "nodeID": node.name, "allocatable": {"count": pick([1, 8])}}
        self.api.create(
            "/apis/storage.k8s.io/v1/csinodes", {"metadata": {"name": node.name}, "spec": {"drivers": [driver]}}
        )
        return node

    def requests(self):
        pick = self.dice.choice
        return {"cpu": pick(["100m", "0.5", "750m", "1"]), "memory": pick(["128Mi", "5e8", "1G", "1Gi"])}

    def container(self, name, **fields):
        gpu = self.sometimes(0.05, **{GPU: "1"})
        resources = self.sometimes(0.8, resources={"requests": self.requests() | gpu, "limits": gpu})
        port = {"containerPort": 80, "hostPort": 80, "protocol": self.dice.choice(["TCP", "TCP", "UDP"])}
        port |= self.sometimes(0.4, hostIP=self.dice.choice(["10.0.0.1", "10.0.0.2"]))
        ports = self.sometimes(0.3 if name == "app" else 0, ports=[port])
        return {"name": name, "image": "app.invalid/app:1", **resources, **ports, **fields}

    def term(self):
        pick = self.dice.choice
        selector = pick(
            [
                {"matchLabels": {"app": pick(["web", "web", "db"])}},
                {"matchExpressions": [{"key": "app", "operator": pick(["In", "NotIn"]), "values": ["db"]}]},
                {},
            ]
        )
        keys = self.sometimes(0.2, matchLabelKeys=["version"])
        return {"labelSelector": selector, "topologyKey": pick([self.zone, "kubernetes.io/hostname"]), **keys}

    def affinity(self, kind):
        spaces = self.sometimes(0.2, namespaces=[self.spaces[1].name])
        # Any that reached other cases' namespaces would be ruled by the order in which the twins are placed.
        own = [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [each.name for each in self.spaces]}]
        spaces |= self.sometimes(
            0.2, namespaceSelector={"matchExpressions": own, **self.sometimes(0.5, matchLabels={"team": "b"})}
        )
        return {kind: {REQUIRED: [self.term() | spaces for _ in range(self.dice.choice([1, 1, 2]))]}}

    def requirement(self):
        pick = self.dice.choice
        return pick(
            [
                {"key": "disk", "operator": pick(["In", "NotIn"]), "values": ["ssd"]},
                {"key": self.zone, "operator": pick(["Exists", "Exists", "DoesNotExist"])},
                {"key": "generation", "operator": pick(["Gt", "Lt"]), "values": ["5"]},
            ]
        )

    def volumes(self, space, name):
        term = {"matchExpressions": [{"key": self.zone, "operator": "In", "values": [self.dice.choice("ab")]}]}
        volume = f"case-{self.seed}-{name}"
        add_bound_claim(self.api, space, name, volume, term, {"csi": {"driver": DRIVER, "volumeHandle": volume}})
        return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]

    def add_neighbour(self, name):
        space = self.dice.choice([self.spaces[0], *self.spaces])
        labels = {"app": self.dice.choice(["web", "db"]), "version": self.dice.choice("12")}
        spec = {
            "containers": [self.container("app")],
            **self.sometimes(0.15, affinity=self.affinity("podAntiAffinity")),
        }
        if self.dice.random() < 0.25:
            spec["volumes"] = self.volumes(space, name)
        space.add_pod(name, self.dice.choice(self.nodes), {"labels": labels}, **spec)

    def spread(self):
        pick = self.dice.choice
        return (
            self.term()
            | {"maxSkew": pick([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
            | self.sometimes(0.2, minDomains=3)
            | self.sometimes(0.3, nodeTaintsPolicy="Honor")
            | self.sometimes(0.2, nodeAffinityPolicy="Ignore", topologyKey=self.zone)
        )

    def subject(self):
        pick = self.dice.choice
        terms = [{"matchExpressions": [self.requirement()]} for _ in range(pick([1, 2]))]
        terms[0] |= self.sometimes(
            0.2, matchFields=[{"key": "metadata.name", "operator": "NotIn", "values": [self.nodes[1].name]}]
        )
        affinity = self.sometimes(0.25, nodeAffinity={REQUIRED: {"nodeSelectorTerms": terms}})
        affinity |= self.sometimes(0.15, **self.affinity("podAffinity")) | self.sometimes(
            0.25, **self.affinity("podAntiAffinity")
        )
        starters = [self.container(f"init-{each}", **self.sometimes(0.5, restartPolicy="Always")) for each in range(2)]
        toleration = pick([{"operator": "Exists"}, {"value": "x"}, {"value": "y", "effect": "NoSchedule"}])
        spec = {"containers": [self.container("app")], "nodeSelector": {"case": str(self.seed)}, "affinity": affinity}
        spec |= self.sometimes(0.25, initContainers=starters) or self.sometimes(
            0.1, resources={"requests": {"cpu": "1800m"}}
        )
        spec |= self.sometimes(0.4, tolerations=[{"key": "dedicated", **toleration}])
        spec |= self.sometimes(0.4, topologySpreadConstraints=[self.spread()])
        if self.dice.random() < 0.15:
            spec["volumes"] = self.volumes(self.spaces[0], "subject")
        return spec

    def take_pod_away(self):
        self.spaces[0].remove_pod("subject")
        self.nodes[0].patch({"spec": {"unschedulable": True}})

    def has_cordons_tainted(self):
        specs = [each.get()["spec"] for each in self.nodes]
        return all("unschedulable" in str(each.get("taints")) for each in specs if each.get("unschedulable"))

    def offer_twin(self):
        self.api.create(
            f"{self.spaces[0].path}/pods", {"metadata": {"name": "twin", **self.metadata}, "spec": self.spec}
        )

    def verdict(self):
        pod = self.spaces[0].pod("twin")
        return "Fits" if "nodeName" in pod["spec"] else is_unschedulable(pod) and "NoRoom"


def test_the_plan_and_the_scheduler_agree_on_whether_a_pod_fits(tmp_path):
    with ControlPlane() as plane, Stage(plane.cluster, tmp_path) as stage, ThreadPoolExecutor(4) as pool:
        cases = list(pool.map(lambda seed: Case(stage.api, seed), range(CASES)))
        for case in cases:
            wait_for("the cordons' taints", case.has_cordons_tainted)
        nodes = Command(stage, "plan", "--notice=none", "-o", "json").json()["nodes"]
        foretold = {pod["namespace"]: pod for node in nodes for pod in node["pods"] if pod["name"] == "subject"}

        list(pool.map(Case.take_pod_away, cases))
        for case in cases:
            wait_for("the cordons' taints", case.has_cordons_tainted)
        list(pool.map(Case.offer_twin, cases))
        verdicts = {case.seed: wait_for("the scheduler", case.verdict, timeout=120) for case in cases}

    differences = {
        case.seed: (verdicts[case.seed], case.spec)
        for case in cases
        if foretold[case.spaces[0].name]["fit"] != verdicts[case.seed]
    }
    print(Counter(verdicts.values()), "differences:", differences)
    assert min(Counter(verdicts.values())[each] for each in ("Fits", "NoRoom")) > CASES / 4
    assert len(differences) <= CASES / 100, differences
