import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from estate import Estate
from fleet import Fleet
from guarded import Guarded
from night import Night
from scene import Scene

from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.helm import CHART, helm
from lab.moto import Moto
from lab.platforms import install_crds

FOLDER = "LIFEBOAT_LAB_FOLDER"
MOTO = "LIFEBOAT_LAB_MOTO"


def pytest_sessionstart(session):
    """One control plane and one moto serve all workers, which inherit their addresses."""
    if FOLDER not in os.environ:
        stack = ExitStack()
        session.config.add_cleanup(stack.close)
        os.environ[MOTO] = stack.enter_context(Moto()).url
        os.environ[FOLDER] = str(stack.enter_context(ControlPlane()).cluster.folder)


@pytest.fixture(scope="session")
def cluster():
    return Cluster(Path(os.environ[FOLDER]))


@pytest.fixture
def scene(cluster, tmp_path):
    with Scene(cluster, tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def own_cluster():
    """A controller acts on every node, so each worker needs a cluster of its own for those tests."""
    with ControlPlane() as plane:
        install_crds(plane.cluster)
        yield plane.cluster


@pytest.fixture
def fleet(own_cluster, tmp_path):
    with Fleet(own_cluster, tmp_path, os.environ[MOTO]) as made:
        yield made


@pytest.fixture(scope="session")
def full_cluster():
    """With the controllers of Jobs, quotas and aggregated roles too, whose parts the other tests play themselves."""
    with ControlPlane(more_controllers=("job", "resourcequota", "clusterrole-aggregation")) as plane:
        install_crds(plane.cluster)
        yield plane.cluster


@pytest.fixture
def full(full_cluster, tmp_path):
    with Fleet(full_cluster, tmp_path, os.environ[MOTO]) as made:
        yield made
        made.api.delete(made.ns.path)


@pytest.fixture
def roomy(fleet):
    """With the chart's PriorityClass for placeholders."""
    manifest = fleet.folder / "room.yaml"
    manifest.write_text(
        helm("template", CHART, "--show-only=templates/room.yaml", folder=fleet.folder, values={"makeRoom": True})
    )
    fleet.cluster.kubectl("apply", "-f", manifest)
    fleet.callback(fleet.api.delete, "/apis/scheduling.k8s.io/v1/priorityclasses/lifeboat-placeholder")
    fleet.cluster.grant("lifeboat-controller-room", {"kind": "User", "name": fleet.user.name}, fleet.ns.name)
    return fleet


@pytest.fixture
def guard(fleet):
    return fleet.enter_context(Guarded(fleet))


@pytest.fixture
def estate(own_cluster, tmp_path):
    with Estate(own_cluster, tmp_path, os.environ[MOTO]) as made:
        yield made


@pytest.fixture
def night(estate):
    return Night(estate)
