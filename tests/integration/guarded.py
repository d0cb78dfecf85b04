"""A Fleet whose controllers serve the eviction guard, behind the real API server."""

import http.client
import json
from contextlib import closing

from lab.drainers import evict, kubectl_drain
from lab.guard import Guard, review_of
from lab.waiting import wait_for

RECORD = "lifeboat.sh/external-drain"


def external_drain(node):
    return json.loads(node.annotations().get(RECORD, "{}"))


def holds(node):
    return [each for each in external_drain(node).get("held", []) if "end" not in each]


def cordon(node, is_cordoned=True):
    node.patch({"spec": {"unschedulable": is_cordoned}})


class Guarded(Guard):
    def __init__(self, fleet):
        super().__init__(fleet.cluster)
        self.fleet = fleet
        self.ports = {}

    def start(self, *flags, **settings):
        """Returns once the API server can send it evictions."""
        port, arguments = self.replica()
        process = self.fleet.launch([*arguments, *flags], **settings)
        self.ports[process] = port
        wait_for("it to judge", lambda: self._judges(process), interval=0.1)
        self.service.ports.append(port)
        self.await_working()
        return process

    def start_pair(self, *flags):
        """The leader comes first."""
        leader = self.start(*flags)
        leader.await_log("Leading")
        return leader, self.start(*flags)

    def only_to(self, *replicas):
        self.service.ports = [self.ports[each] for each in replicas]
        self.service.close_all()
        self.await_working()

    def _judges(self, process):
        assert process.exit_code is None, process.log()
        check = {"metadata": {"annotations": {"lifeboat.sh/check": "true"}}}
        review = review_of({"metadata": {"name": "probe", "namespace": "default"}}, dryRun=True, object=check)
        try:
            return b"is working" in self.post(process, review)[1]
        except (OSError, KeyError, http.client.HTTPException):
            return False

    def post(self, process, body, path=None):
        with closing(self.connect(self.ports[process])) as connection:
            connection.request("POST", path or self.client_config()["service"]["path"], body)
            response = connection.getresponse()
            return response.status, response.read()

    def kubectl_drain(self, node, *flags, **settings):
        process = kubectl_drain(self.fleet.cluster, node, *flags, **settings)
        self.fleet.callback(lambda: print(process.log()))
        self.fleet.callback(process.kill)
        return process

    def await_eviction(self, pod, timeout=60):
        wait_for("the eviction to go through", lambda: not evict(self.api, pod), timeout, interval=0.2)
