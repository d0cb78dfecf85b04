"""Steps that are Jobs. The lab's control plane has no Job controller, so the tests play it. tests/system runs real
Jobs."""

import time

from lab.objects import pod_spec
from lab.waiting import rfc3339

FIX = {"name": "fix", "job": {"podTemplate": "fix"}}


def metal(estate):
    node = estate.node(provider_id="")
    estate.ns.run_pod(node.name, node)
    return node


def allow_jobs(estate):
    estate.cluster.grant("lifeboat-controller-jobs", {"kind": "User", "name": estate.user.name}, estate.ns.name)


def add_template(estate, name):
    spec = pod_spec()
    spec["containers"][0]["env"] = [{"name": "NODE_NAME", "value": "another"}, {"name": "OWN", "value": "kept"}]
    estate.api.create(f"{estate.ns.path}/podtemplates", {"metadata": {"name": name}, "template": {"spec": spec}})


def jobs(estate):
    return estate.api.items(f"/apis/batch/v1/namespaces/{estate.ns.name}/jobs")


def report_job(estate, job, *conditions, reason="", **counts):
    now = rfc3339(time.time())
    listed = [{"type": each, "status": "True", "reason": reason, "lastTransitionTime": now} for each in conditions]
    status = {"startTime": now, "conditions": listed, **counts}
    status |= {"completionTime": now} if "Complete" in conditions else {}
    path = f"/apis/batch/v1/namespaces/{estate.ns.name}/jobs/{job['metadata']['name']}/status"
    estate.api.patch(path, {"status": status})


def fail(estate, job):
    report_job(estate, job, "FailureTarget", "Failed", reason="BackoffLimitExceeded", failed=1)


def succeed(estate, job):
    report_job(estate, job, "SuccessCriteriaMet", "Complete", succeeded=1)
