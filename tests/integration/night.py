"""A pool of bare-metal nodes that is rebooted by Job, with the test playing the machines."""

from step_jobs import add_template, allow_jobs, jobs

from lab.maintenance import Maintenance
from lab.objects import unique
from lab.waiting import wait_for

ZONE = "topology.kubernetes.io/zone"


class Night:
    def __init__(self, estate):
        self.estate = estate
        self.nodes = []
        self.jobs_seen = {}
        self._handled = set()
        allow_jobs(estate)
        add_template(estate, "lifeboat-reboot")

    def node(self, labels=None):
        """Their names are in the order of their making."""
        name = unique(f"metal-{len(self.nodes)}")
        node = self.estate.node(
            {"pool": self.estate.ns.name, "age": "old", **(labels or {})}, name=name, provider_id=""
        )
        self.nodes.append(node)
        return node

    def pool(self, count):
        return [self.node() for _ in range(count)]

    def start(self, *flags, **settings):
        return self.estate.start("--enable-maintenance", *flags, **settings)

    def plan(self, **spec):
        return Maintenance(self.estate.api, **{"nodeSelector": {"matchLabels": {"age": "old"}}, **spec})

    def new_jobs(self):
        self.jobs_seen |= {each["metadata"]["uid"]: each for each in jobs(self.estate)}
        return [job for uid, job in self.jobs_seen.items() if uid not in self._handled]

    def await_job(self, node):
        [job] = wait_for(f"a Job for {node.name}", lambda: [e for e in self.new_jobs() if node_of(e) == node.name])
        self._handled.add(job["metadata"]["uid"])
        assert (node.is_cordoned(), node.pods()) == (True, [])
        return job

    def reboot(self, node):
        """It must be the only one that is asked to."""
        self.await_job(node)
        assert self.new_jobs() == []
        node.reboot()

    def cordoned(self):
        return [each for each in self.nodes if each.is_cordoned()]

    def assert_nothing_starts(self):
        self.estate.await_renewals()
        assert (self.cordoned(), self.new_jobs()) == ([], [])

    def await_no_trace(self):
        for node in self.nodes:
            wait_for(
                f"{node.name} to be as it was",
                lambda node=node: (node.annotations(), node.taints(), list(node.conditions())) == ({}, {}, ["Ready"]),
            )
        self.assert_nothing_starts()


def node_of(job):
    return job["spec"]["template"]["spec"]["nodeName"]
