import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from scene import Scene

from lab.cluster import Cluster
from lab.control_plane import ControlPlane

FOLDER = "LIFEBOAT_LAB_FOLDER"


def pytest_sessionstart(session):
    """One control plane serves all workers, which inherit its address."""
    if FOLDER not in os.environ:
        stack = ExitStack()
        session.config.add_cleanup(stack.close)
        os.environ[FOLDER] = str(stack.enter_context(ControlPlane()).cluster.folder)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("CI must not skip tests")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def cluster():
    return Cluster(Path(os.environ[FOLDER]))


@pytest.fixture
def scene(cluster, tmp_path):
    with Scene(cluster, tmp_path) as made:
        yield made
