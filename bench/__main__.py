"""`make bench`. Each time stands beside the last release's. A missed target is reported, and is no
failure: speed depends on the machine."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from bench import agent, clouds, features, guard, plan, pools, quiet, rolling, serving, storm, thrift
from bench.figures import Figure
from lab.control_plane import ControlPlane
from lab.platforms import install_crds

ON_EMPTY_CLUSTER = {
    "cordon": agent.notice_to_cordon,
    "evictions": agent.full_node,
    "budget": agent.budget_to_eviction,
    "idle": agent.idle,
    "clouds": clouds.first_eviction,
    "requests": thrift.requests,
    "churn": thrift.churn,
    "plan": plan.audit,
    "quiet": quiet.quiet,
}
# These save and rewind a cluster of their own.
ON_OWN_POOL = {"storm": storm.storm, "waiting": storm.waiting}
ON_SHARED_POOL: dict[pools.Maker, dict[str, Callable[[pools.Pool], Iterable[object]]]] = {
    partial(pools.usual, 100): {"features-100": features.table},
    partial(pools.awkward, 100): {"awkward-100": features.table},
    partial(pools.usual, 1000): {"thousand": storm.thousand, "features-1000": features.table},
    partial(pools.awkward, 1000): {"awkward-1000": partial(features.table, groups=features.QUICK)},
    pools.crowded: {"crowded": storm.crowded, "guard": guard.cost, "pool": plan.pool},
}


@contextmanager
def _bare_plane() -> Iterator[ControlPlane]:
    """With no controllers or kubelets, only the client under test loads the server."""
    with ControlPlane(controllers=False) as plane:
        install_crds(plane.cluster)
        yield plane


def _figures(names: list[str]) -> Iterator[object]:
    for name in filter(names.__contains__, [*ON_EMPTY_CLUSTER, *ON_OWN_POOL]):
        with _bare_plane() as plane:
            yield from ON_OWN_POOL[name](plane) if name in ON_OWN_POOL else ON_EMPTY_CLUSTER[name](plane.cluster)
    for make, benchmarks in ON_SHARED_POOL.items():
        if chosen := [run for name, run in benchmarks.items() if name in names]:
            with _bare_plane() as plane:
                pool = make(plane)
                yield from (figure for run in chosen for figure in run(pool))
    if "rolling" in names:
        yield from rolling.rolling()


def main(names: list[str]) -> int:
    shared = [name for benchmarks in ON_SHARED_POOL.values() for name in benchmarks]
    known = [*ON_EMPTY_CLUSTER, *ON_OWN_POOL, *shared, "rolling", "serving"]
    if unknown := set(names) - set(known):
        print(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(known)}", file=sys.stderr)
        return 2
    began = time.monotonic()
    for figure in _figures(names or known):
        print(figure, flush=True)
    code = serving.run_in_sandbox() if "serving" in (names or known) else 0
    print(Figure("The benchmarks themselves", [(time.monotonic() - began) / 60], "min", at_most=None if names else 60))
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
