"""Each feature through each interface, on pools of two sizes and two shapes, to find what grows faster than its job."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.agent import idle_agent
from bench.controller import await_start_up, leading, notice_all
from bench.figures import Cost, cpu_milliseconds, megabytes_read, memory_mib
from bench.pools import SELECTOR, Pool
from bench.workload import kubelets, last_eviction
from lab.cluster import Cluster, User
from lab.guard import Guard
from lab.lifeboat import STATIC_BINARY, Lifeboat
from lab.maintenance import Maintenance
from lab.waiting import wait_for

EVERYTHING = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
# Nothing replaces a pod here.
AT_ONCE = ["--settle-timeout=0", "--replace-first=false", "--max-concurrent-drains=100%"]
SETTLING_SECONDS = 30


class _Meter:
    """What a process takes from here on. Its peak memory is that of its whole life."""

    def __init__(self, process: Lifeboat, user: User) -> None:
        self._pid, self._user = process.pid, user
        self._before = cpu_milliseconds(self._pid), len(user.requests.all()), megabytes_read(self._pid)

    def cost(self, seconds: float) -> Cost:
        cpu, requests, read = self._before
        return Cost(
            seconds,
            (cpu_milliseconds(self._pid) - cpu) / 1000,
            memory_mib(self._pid, "VmHWM"),
            len(self._user.requests.all()) - requests,
            megabytes_read(self._pid) - read,
        )


def run_command(cluster: Cluster, arguments: Sequence[str], binary: Path = STATIC_BINARY) -> tuple[Cost, str]:
    """And its output."""
    user = cluster.add_user(EVERYTHING)
    connection = f"--kubeconfig={cluster.kubeconfig(user.identity)}"
    began = time.monotonic()
    command = Lifeboat([*arguments, connection], cluster.folder, binary=binary)
    peaks = [0.0]

    # The kernel's own peak for a child includes that of its parent, and is gone from /proc once the child has ended.
    def has_ended() -> bool:
        with suppress(StopIteration):
            peaks.append(memory_mib(command.pid, "VmHWM"))
        return os.waitid(os.P_PID, command.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    wait_for(f"lifeboat {arguments[0]}", has_ended, timeout=600, interval=0.01)
    took, cpu, read = time.monotonic() - began, cpu_milliseconds(command.pid) / 1000, megabytes_read(command.pid)
    if command.wait() != 0 and arguments[0] != "check":  # That one finds no install.
        raise RuntimeError(f"lifeboat {' '.join(arguments)} has failed: {command.log()[-2000:]}")
    return Cost(took, cpu, max(peaks), len(user.requests.all()), read), command.log()


def _commands(pool: Pool, *lines: str) -> Iterator[tuple[str, Cost]]:
    names = {"NODE": pool.nodes[0].name, "NAMESPACE": pool.pods[0]["metadata"]["namespace"], "POOL": SELECTOR}
    for line in lines:
        more = AT_ONCE if line.startswith("drain") else []
        yield line, run_command(pool.cluster, [*(names.get(word, word) for word in line.split()), *more])[0]


def reading(pool: Pool) -> Iterator[tuple[str, Cost]]:
    yield from _commands(pool, "plan NODE", "plan -n NAMESPACE", "plan -l POOL", "reboot -l POOL --dry-run")
    yield from _commands(pool, "status", "check", "pause --reason bench", "resume --all")


def agent(pool: Pool) -> Iterator[tuple[str, Cost]]:
    with idle_agent(pool.cluster, pool.nodes[0], STATIC_BINARY) as (process, metadata, user):
        meter, noticed = _Meter(process, user), time.time()
        metadata.interrupt()
        yield "an agent's spot notice", meter.cost(last_eviction(user, len(pool.pods) // len(pool.nodes)) - noticed)


def settling(pool: Pool) -> Iterator[tuple[str, Cost]]:
    """Its workloads never become Ready again, and another node waits for them."""
    with leading(pool.cluster, "--max-concurrent-drains=1") as (controller, user):
        await_start_up(user)
        meter, began = _Meter(controller, user), time.time()
        first, second = (pool.nodes[index].name for index in (1, 2))
        run_command(
            pool.cluster, ["drain", first, second, "--detach", "--grace-period=1", "--skip-wait-for-delete-timeout=1"]
        )
        evicted = last_eviction(user, len(pool.pods) // len(pool.nodes))
        yield "a paced drain, to its last eviction", meter.cost(evicted - began)
        meter = _Meter(controller, user)
        time.sleep(SETTLING_SECONDS)
        yield "  and then its settling", meter.cost(SETTLING_SECONDS)


def guard(pool: Pool) -> Iterator[tuple[str, Cost]]:
    with Guard(pool.cluster) as installed:
        began = time.monotonic()
        with installed.lone_replica("--leader-elect=false") as (process, _):
            used = cpu_milliseconds(process.pid) / 1000, memory_mib(process.pid, "VmHWM")
            cost = Cost(
                time.monotonic() - began, *used, len(installed.user.requests.all()), megabytes_read(process.pid)
            )
            yield "the guard's start", cost


def maintenance(pool: Pool) -> Iterator[tuple[str, Cost]]:
    flags = ["--leader-elect=false", "--enable-maintenance"]
    with leading(pool.cluster, *flags, roles=["lifeboat-controller-machines"]) as (controller, user):
        await_start_up(user)
        meter, began = _Meter(controller, user), time.time()
        Maintenance(pool.cluster.api, steps=["Drain"], nodeSelector={"matchLabels": dict([SELECTOR.split("=")])})
        yield "a Maintenance, to its first eviction", meter.cost(last_eviction(user, 1) - began)


def storm(pool: Pool) -> Iterator[tuple[str, Cost]]:
    with leading(pool.cluster, "--leader-elect=false") as (controller, user):
        await_start_up(user)
        meter, noticed = _Meter(controller, user), notice_all(controller, pool.nodes)
        yield "a storm, to its last eviction", meter.cost(last_eviction(user, len(pool.pods)) - noticed)


def alone(pool: Pool) -> Iterator[tuple[str, Cost]]:
    with kubelets(pool.cluster):
        for line, cost in _commands(pool, "drain -l POOL", "restore -l POOL"):
            yield f"{line}, with no controller", cost


def with_controller(pool: Pool) -> Iterator[tuple[str, Cost]]:
    with kubelets(pool.cluster), leading(pool.cluster, "--max-concurrent-drains=100%") as (controller, user):
        await_start_up(user)
        for line in ("drain -l POOL", "restore -l POOL"):
            meter = _Meter(controller, user)
            [(_, cost)] = _commands(pool, line)
            yield f"{line}, with one", cost
            yield "  the controller", meter.cost(cost.seconds)
    yield from _commands(pool, "history", "cleanup")


Feature = Callable[[Pool], Iterator[tuple[str, Cost]]]
# The pool is rewound before each group.
QUICK: list[list[Feature]] = [[reading, guard, settling, agent], [maintenance], [storm]]
GROUPS: list[list[Feature]] = [*QUICK, [alone], [with_controller]]


def table(pool: Pool, groups: Sequence[Sequence[Feature]] = GROUPS) -> Iterator[str]:
    yield f"{pool.label}:"
    for group in groups:
        pool.rewind()
        yield from (f"  {label:<38}{cost}" for feature in group for label, cost in feature(pool))
