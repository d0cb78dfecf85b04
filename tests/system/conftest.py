from contextlib import ExitStack

import pytest
from real_cluster import RealCluster

from lab import sandbox


@pytest.fixture
def stack():
    if not sandbox.is_inside():
        pytest.skip("real kubelets need `make system`, as root, with the right to make namespaces and a cgroup")
    with ExitStack() as made:
        yield made


@pytest.fixture
def real(stack):
    return RealCluster(stack)
