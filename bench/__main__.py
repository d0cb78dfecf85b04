"""`make bench`. Each time stands beside the last release's. A missed target is reported, and is no
failure: speed depends on the machine."""

import sys

from bench import agent, clouds, guard, plan, quiet, rolling, serving, storm, thrift
from lab.control_plane import ControlPlane
from lab.platforms import install_crds

BENCHMARKS = {
    "cordon": agent.notice_to_cordon,
    "evictions": agent.full_node,
    "budget": agent.budget_to_eviction,
    "idle": agent.idle,
    "clouds": clouds.first_eviction,
    "requests": thrift.requests,
    "churn": thrift.churn,
    "plan": plan.audit,
    "pool": plan.pool,
    "quiet": quiet.quiet,
    "guard": guard.cost,
}
# These rewind the cluster between their runs.
STORMS = {
    "storm": storm.storm,
    "thousand": storm.thousand,
    "crowded": storm.crowded,
    "waiting": storm.waiting,
    "owned": storm.owned,
    "guarded": storm.guarded,
}


def main(names: list[str]) -> int:
    known = [*BENCHMARKS, *STORMS, "rolling", "serving"]
    if unknown := set(names) - set(known):
        print(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(known)}", file=sys.stderr)
        return 2
    for name in names or known:
        if name == "serving":
            if code := serving.run_in_sandbox():
                return code
            continue
        if name == "rolling":
            print(*rolling.rolling(), sep="\n", flush=True)
            continue
        # With no controllers or kubelets, only the client under test loads the server.
        with ControlPlane(controllers=False) as plane:
            install_crds(plane.cluster)
            for figure in STORMS[name](plane) if name in STORMS else BENCHMARKS[name](plane.cluster):
                print(figure, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
