"""`make simulate`. The seeds are fixed, so a run that passes here passes anywhere."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from simulator import ROOT, SEEDS, simulate


def deadlines_of(run):
    assert (run.returncode, run.stdout) == (0, "")
    return Counter(json.loads(run.stderr.removeprefix("Deadlines: ")))


def test_every_promise_is_kept_and_few_deadlines_are_excused():
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda first: simulate(first, 250), range(0, SEEDS, 250))
    deadlines = sum(map(deadlines_of, runs), Counter())
    del deadlines["moot"]
    assert deadlines["judged"] > 0.9 * deadlines.total(), deadlines


@pytest.mark.parametrize("first", range(SEEDS, SEEDS + 20, 10))
def test_and_under_the_sanitizers(first):
    assert deadlines_of(simulate(first, 10, binary=ROOT / "build/checked/simulator"))


@pytest.mark.parametrize(("count", "build"), [(300, "release"), (10, "checked")])
def test_forged_annotations_harm_no_other_node_and_no_process(count, build):
    run = simulate("--forge", 0, count, binary=ROOT / "build" / build / "simulator")
    assert (run.returncode, run.stdout) == (0, "")


@pytest.mark.parametrize(
    ("flags", "count", "build"), [([], 500, "release"), ([], 10, "checked"), (["--forge"], 100, "release")]
)
def test_and_with_other_tools_drains_behind_the_eviction_guard(flags, count, build):
    run = simulate("--guard", *flags, 0, count, binary=ROOT / "build" / build / "simulator")
    assert (run.returncode, run.stdout) == (0, "")


def test_a_guard_that_cannot_read_the_cluster_when_a_hold_ends_still_takes_leave_by_back():
    assert simulate("--guard", 1828).stdout == ""


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("findings/*.json")), ids=lambda path: path.stem)
def test_what_has_once_broken_a_promise(path):
    run = simulate("--stages", path)
    assert run.returncode == 0, run.stdout


def test_a_seed_replays_exactly():
    traces = [simulate("--trace", seed).stdout for seed in (3, 4, 3, 4)]
    assert traces[:2] == traces[2:]
    assert traces[0] != traces[1]
