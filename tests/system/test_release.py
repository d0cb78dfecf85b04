"""The files of `make release` on real kubelets: over the last release, and as a new user would try them."""

import json
import shutil
import subprocess

import pytest
from real_cluster import RealCluster

from lab.helm import RELEASE_FILES, RELEASED_CHART
from lab.lifeboat import RELEASED_BINARY, Lifeboat
from lab.objects import is_ready
from lab.platforms import EVACUATIONS
from lab.real_node import ARCHITECTURE
from lab.waiting import wait_for
from tools.oci_image import write_image


@pytest.fixture
def files(tmp_path):
    """Outside the checkout."""
    folder = shutil.copytree(RELEASE_FILES, tmp_path / "downloads")
    subprocess.run(["dpkg-deb", "--extract", *folder.glob(f"*_{ARCHITECTURE}.deb"), folder / "root"], check=True)
    return folder


def check(real, files):
    """Returns what fails or is warned of."""
    arguments = ["check", "-ojson", f"--kubeconfig={real.cluster.admin_kubeconfig}"]
    command = Lifeboat(arguments, files, binary=files / "root/usr/bin/lifeboat")
    code = command.wait()
    failures = [each for each in json.loads(command.log())["findings"] if each["state"] != "ok"]
    assert code == (3 if any(each["state"] != "warning" for each in failures) else 0)
    return {each["check"]: each["message"] for each in failures}


def test_an_upgrade_from_the_last_releases_chart_in_mid_drain(stack, files):
    (files / "old").mkdir()
    shutil.copy(RELEASED_BINARY, files / "old")
    write_image({ARCHITECTURE: files / "old"}, "localhost/lifeboat:old", files / "old.tar")
    real = RealCluster(stack, [files / "old.tar", *files.glob("*-image.tar")])
    real.install(RELEASED_CHART, image={"tag": "old"}, taintNode=True)
    real.run_app("db", grace=5, seconds_to_stop=0, blocked=True)
    real.metadata.interrupt(900)
    wait_for("the blocked drain", lambda: "allows no disruption" in real.spot.drain_status())
    old_leader, started = real.leader(), real.spot.record()["drainStarted"]

    real.install(*files.glob("*.tgz"), taintNode=True)

    wait_for(
        "a new leader to take the node", lambda: real.leader() not in ("", old_leader) and "terms" in real.spot.record()
    )
    assert (real.spot.record()["drainStarted"], "db/node-1/sigterm" in real.witness.heard) == (started, False)
    log = real.api.get(f"/api/v1/namespaces/lifeboat/pods/{real.leader()}/log")["text"]
    assert "The CRDs of Evacuation, Maintenance, NodeAgent, RepairPolicy are older than this release" in log
    assert "older than this release" in check(real, files)["CRDs"]

    real.cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", files / "lifeboat-crds.yaml")
    real.api.delete(f"{real.ns.budgets_path}/db")

    wait_for("the drain", real.spot.has_finished_draining)
    real.witness.await_word("db/node-2/started")
    assert list(real.spot.taints()) == ["aws-node-termination-handler/spot-itn"]
    wait_for("the check to pass", lambda: check(real, files) == {}, interval=1)
    [evacuation] = wait_for("its history", lambda: real.api.items(EVACUATIONS), timeout=120)
    # The lone replica has asked not to be replaced first, so it was down for a moment.
    hurt = [(each["workload"], each["harms"]) for each in evacuation["spec"]["hurt"]]
    assert (evacuation["spec"]["outcome"], hurt) == ("Drained", [("deployment/db", ["Outage"])])


def test_a_dry_run_has_agents_that_say_what_they_see_and_moves_nothing(stack, files):
    real = RealCluster(stack, list(files.glob("*-image.tar")))
    real.install(*files.glob("*.tgz"), dryRun=True)
    agent = real.pods_of("agent")["node-1"]
    assert is_ready(agent)

    real.metadata.interrupt()

    log = f"/api/v1/namespaces/lifeboat/pods/{agent['metadata']['name']}/log"
    wait_for("it to say so", lambda: "Dry run: SpotInterruption notice" in real.api.get(log)["text"])
    wait_for("its Event", lambda: "would be drained for a spot interruption" in str(real.spot.events("DryRun")))
    assert (real.spot.is_cordoned(), real.spot.notices()) == (False, [])
    assert all("dry run" in each for each in check(real, files).values())
