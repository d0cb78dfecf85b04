"""The manual's links, and its guide to scale-in. tests/system follows the other guides."""

import json
import re

from fleet import Fleet, await_drained

from lab import aws_events as events
from lab import moto
from lab.cluster import REPOSITORY
from lab.control_plane import ControlPlane
from lab.guide import Reader
from lab.helm import Release
from lab.objects import is_ready
from lab.platforms import install_crds
from lab.waiting import wait_for

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]


def links_in(page):
    """As the file and the anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / (name or page.name)).resolve(), anchor) for name, anchor in found]


def anchors_in(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles}


def test_each_link_leads_somewhere_and_the_readme_leads_to_each_page():
    links = [(page.name, *link) for page in PAGES for link in links_in(page)]
    assert [each for each in links if not each[1].exists() or (each[2] and each[2] not in anchors_in(each[1]))] == []
    assert set(REPOSITORY.glob("docs/**/*.md")) - {target for target, _ in links_in(REPOSITORY / "README.md")} == set()


def test_the_guide_to_scale_in_works_as_written(tmp_path):
    """The check looks at the whole cluster and the whole account, so both are this test's own."""
    with ControlPlane() as plane, moto.Moto() as cloud:
        install_crds(plane.cluster)
        with Fleet(plane.cluster, tmp_path, cloud.url) as fleet:
            follow_the_guide(fleet, Reader(plane.cluster, tmp_path, aws_endpoint=cloud.url))


def start_as_the_chart_would(fleet):
    """No container runs here, so the test starts the controller with its pod's variables."""
    fleet.api.patch("/apis/apps/v1/namespaces/lifeboat/deployments/guided", {"spec": {"replicas": 1}})
    [pod] = wait_for("its pod", lambda: list(filter(is_ready, fleet.api.items("/api/v1/namespaces/lifeboat/pods"))))
    variables = {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}
    chosen = {name: variables[name] for name in ("QUEUE_URL", "MANAGED_TAG")}
    fleet.start(f"--aws-region={moto.REGION}", env=chosen).await_log("Leading")


def follow_the_guide(fleet, reader):
    Release(fleet.cluster).apply({"replicas": 0, "fullnameOverride": "guided"}, wait=False)
    scaling = moto.client(fleet.moto_url, "autoscaling")
    group = moto.add_group(fleet.moto_url, name="prod-workers")

    reader.open("guides/scale-in.md")
    reader.run_next()  # moto gives a change set's stack no outputs. test_aws_client.py has those.
    queue_url = moto.client(fleet.moto_url, "sqs").get_queue_url(QueueName="lifeboat-prod")["QueueUrl"]
    reader.variables["QUEUE_URL"] = queue_url
    reader.run_next()
    scaling.set_desired_capacity(AutoScalingGroupName=group, DesiredCapacity=1)
    [instance] = scaling.describe_auto_scaling_groups()["AutoScalingGroups"][0]["Instances"]
    node = fleet.node({"kubernetes.io/os": "linux"}, instance_id=instance["InstanceId"])
    reader.run_next()
    start_as_the_chart_would(fleet)
    assert "each of 1 Auto Scaling group has a terminate hook" in reader.run_next()
    reader.close()

    fleet.ns.run_pod("app", node)
    hook = fleet.aws.start_hook(node.instance_id, group=group, name="lifeboat")
    event = events.hook(hook.detail)
    entry = {"Source": event["source"], "DetailType": event["detail-type"], "Detail": json.dumps(event["detail"])}
    moto.client(fleet.moto_url, "events").put_events(Entries=[entry])
    await_drained(node)
    wait_for("the hook", lambda: hook.completed)
