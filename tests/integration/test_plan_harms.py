"""Holds the harms that `plan` foretells to those that a real drain records, on generated clusters.

Each cluster has nodes and a namespace of its own, on one control plane with the real scheduler and controllers. A
witness that shares no code with Lifeboat counts the Ready pods.
"""

import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from by_hand import Command
from workloads import add_job, finish, of_size

from lab.kubelet import START_SECONDS
from lab.lifeboat import STATIC_BINARY
from lab.objects import NOTICE_PREFIX, SAFE_TO_EVICT, Namespace, Node, is_ready, pod_spec
from lab.readiness import ReadyCounts
from lab.waiting import rfc3339, wait_for

pytestmark = pytest.mark.xdist_group("full")

CLUSTERS = 200
AT_A_TIME = 25
NOTICE_SECONDS = 60


class Case:
    def __init__(self, api, seed, has_deadline):
        self.api, self.dice, self.has_deadline = api, random.Random(seed), has_deadline
        self.space = Namespace(api, f"harms-{seed}")
        self.labels = {"case": str(seed)}
        self.doomed = [self.add_node({"doomed": "yes"}) for _ in range(self.dice.choice([1, 1, 2]))]
        self.spare_cpu = self.dice.choice(["", "2", "64", "64", "64", "64"])
        if self.dice.random() < 0.4:
            self.add_spares()
        self.workloads, self.pods = {}, 0
        for index in range(self.dice.randint(2, 3)):
            self.add_workload(f"w{index}")

    def add_node(self, labels, cpu="64"):
        offered = {"cpu": cpu, "memory": "64Gi", "pods": "110"}
        return Node(self.api, labels=self.labels | labels, status={"capacity": offered, "allocatable": offered})

    def add_spares(self):
        for _ in range({"": 0, "2": 1, "64": 2}[self.spare_cpu]):
            self.add_node({}, self.spare_cpu)
        self.spare_cpu = ""

    def add_workload(self, name):
        pick, chance = self.dice.choice, self.dice.random
        kind = pick(["deployment"] * 5 + ["statefulset"] * 2 + ["job", "pod"])
        replicas = pick([1, 1, 2, 3]) if kind in ("deployment", "statefulset") else 1
        self.workloads[name] = f"{kind}/{name}"
        self.pods += replicas
        if kind == "job":
            add_job(self.api, self.space, name, self.labels, backoffLimit=pick([0, 4]))
            return
        if kind == "pod":
            metadata = {"labels": {"app": name}, "annotations": {SAFE_TO_EVICT: pick([None, None, "true"])}}
            self.space.add_pod(name, self.doomed[0], metadata)
            return
        selector = self.labels | ({"kubernetes.io/hostname": self.doomed[0].name} if chance() < 0.08 else {})
        pod = pod_spec(nodeSelector=selector, terminationGracePeriodSeconds=pick([5] * 6 + [300]), **of_size("1"))
        annotations = {START_SECONDS: "2"} | ({"lifeboat.sh/drain": "evict"} if chance() < 0.1 else {})
        strategies = [{}] * 5 + [
            {"type": "Recreate"},
            {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": pick([1, 2])}},
        ]
        more = {"strategy": pick(strategies)} if kind == "deployment" else {"podManagementPolicy": "Parallel"}
        self.space.add_workload(
            f"{kind}s", name, {"metadata": {"annotations": annotations}, "spec": pod}, replicas=replicas, **more
        )
        if chance() < 0.25:
            budget = {"selector": {"matchLabels": {"app": name}}, "minAvailable": replicas - pick([0, 1, 1])}
            self.api.create(self.space.budgets_path, {"metadata": {"name": name}, "spec": budget})

    def complete(self):
        def is_at_rest():
            healthy = [each["status"] for each in self.api.items(self.space.budgets_path)]
            ready = sum(map(is_ready, self.space.pods()))
            return ready == self.pods and all(each["currentHealthy"] == each["expectedPods"] > 0 for each in healthy)

        wait_for("its pods", is_at_rest, timeout=180, interval=0.5)
        self.add_spares()
        if self.dice.random() < 0.06:
            quotas = f"{self.space.path}/resourcequotas"
            self.api.create(quotas, {"metadata": {"name": "full"}, "spec": {"hard": {"pods": str(self.pods)}}})
            wait_for("its status", lambda: self.api.get(f"{quotas}/full")["status"].get("used"))

    def has_come_to_rest(self):
        """Each node is drained, or waits for a budget that no pod on its way will give room."""
        pods = self.space.pods()
        for pod in pods:
            if "lifeboat.sh/leave-by" in pod["metadata"].get("annotations", {}) and is_ready(pod):
                finish(self.api, pod)
        is_starting = any("nodeName" in each["spec"] and each["status"]["phase"] == "Pending" for each in pods)
        is_stopping = any("deletionTimestamp" in each["metadata"] for each in pods)

        def is_over(record):
            left = record.get("remaining", {})
            blockers = [each["reason"] for each in left.get("blockers", [])]
            return "drainFinished" in record or (not self.has_deadline and blockers == ["Budget"] * left.get("pods", 1))

        return not is_starting and not is_stopping and all(is_over(each.record()) for each in self.doomed)


def harms_by_workload(entries):
    found = defaultdict(set)
    for each in entries:
        found[each["namespace"], each["workload"]].update(each["harms"])
    return found


def drain_for_real(stage, cases, has_deadline):
    deadline = {"deadline": rfc3339(time.time() + NOTICE_SECONDS)} if has_deadline else {"force": True}
    nodes = [node for case in cases for node in case.doomed]
    for node in nodes:
        node.add_notice("it", "SpotInterruption" if has_deadline else "Manual", **deadline)
    rested = Counter()

    def all_rest():
        for case in (each for each in cases if rested[each] < 3):
            rested[case] = rested[case] + 1 if case.has_come_to_rest() else 0
        return all(rested[each] == 3 for each in cases)

    wait_for("the drains", all_rest, timeout=300, interval=1)
    # A budget that holds for good leaves its drain without a result, until that is called off.
    for node in (each for each in nodes if "drainFinished" not in each.record()):
        node.annotate(NOTICE_PREFIX + "it", None)
    names = [each.name for each in nodes]

    def history():
        found = Command(stage, "history", *names, "-o", "json").json()["evacuations"]
        return len(found) == len(names) and found

    return harms_by_workload(
        each for evacuation in wait_for("the history", history, interval=1) for each in evacuation.get("hurt", [])
    )


def compare(stage, seeds, has_deadline):
    """Yields what was foretold of each workload, what was recorded, whether it was down, and whether it was judged."""
    with ThreadPoolExecutor(4) as pool:
        cases = list(pool.map(lambda seed: Case(stage.api, seed, has_deadline), seeds))
        list(pool.map(Case.complete, cases))
    notice = f"--notice={NOTICE_SECONDS}s" if has_deadline else "--notice=none"
    plan = Command(stage, "plan", "-l", "doomed", notice, "--max-concurrent-drains=100%", "-o", "json").json()
    foretold = harms_by_workload(plan["hurt"])
    witness = ReadyCounts(stage.api, "/api/v1/pods?labelSelector=app")
    recorded = drain_for_real(stage, cases, has_deadline)
    for case in cases:
        for name, workload in case.workloads.items():
            key = case.space.name, workload
            was_down = witness.fewest[case.space.name, name] == 0 and workload.startswith(("deployment", "statefulset"))
            is_judged = not any(f"{workload} in {case.space.name} " in each for each in plan["cannotJudge"])
            yield key, foretold[key], recorded[key], was_down, is_judged
    for case in cases:
        stage.api.delete(case.space.path)
    stage.api.delete("/api/v1/nodes")


def test_the_plan_and_the_history_agree(full):
    # A grace period is cut once its deletion is a second late, which the sanitizers and the other tests together cause.
    full.start("--max-concurrent-drains=100%", binary=STATIC_BINARY).await_log("Leading")
    results = [
        result
        for first in range(0, CLUSTERS, AT_A_TIME)
        for result in list(compare(full, range(first, first + AT_A_TIME), has_deadline=first % 100 >= 50))
    ]

    differing = [each for each in results if each[1] != each[2]]
    seen = Counter(harm for each in results for harm in each[2] or ["none"])
    print(f"{len(results) - len(differing)} of {len(results)} workloads agree. Recorded: {seen}", *differing, sep="\n")
    assert [key for key, _, recorded, was_down, _ in results if was_down != ("Outage" in recorded)] == []
    assert [key for key, foretold, _, was_down, is_judged in results if was_down and is_judged and not foretold] == []
    assert len(differing) <= 0.02 * len(results)
    assert min(seen[each] for each in ("none", "Outage", "Destroyed", "JobFailed", "PastBudget", "GraceCut")) >= 3
