"""`make simulate`. The seeds are fixed, so a run that passes here passes anywhere."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
SIMULATOR = BUILD / "simulator"
SEEDS = 1000


def simulate(*arguments, binary=SIMULATOR):
    return subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("first", range(0, SEEDS, 250))
def test_every_promise_is_kept(first):
    run = simulate(first, 250)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


@pytest.mark.parametrize("first", range(SEEDS, SEEDS + 20, 10))
def test_and_under_the_sanitizers(first):
    run = simulate(first, 10, binary=ROOT / "build/checked/simulator")
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("findings/*.json")), ids=lambda path: path.stem)
def test_what_has_once_broken_a_promise(path):
    run = simulate("--stages", path)
    assert run.returncode == 0, run.stdout


def test_a_seed_replays_exactly():
    traces = [simulate("--trace", seed).stdout for seed in (3, 4, 3, 4)]
    assert traces[:2] == traces[2:]
    assert traces[0] != traces[1]


def build_with(folder, source, right, wrong):
    """The simulator, with one object file linked ahead of its namesake in the libraries."""
    text = (ROOT / "src" / source).read_text()
    assert text.count(right) == 1, f"{source} has changed, so this needs another way to break it"
    (folder / "broken.cpp").write_text(text.replace(right, wrong))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    [command] = [each["command"] for each in entries if each["file"] == str(ROOT / "src" / source)]
    compiler = shlex.split(command)[:-4]
    subprocess.run([*compiler, "-w", "-o", folder / "broken.o", "-c", folder / "broken.cpp"], cwd=BUILD, check=True)
    link = subprocess.check_output(["ninja", "-t", "commands", "-s", "simulator"], cwd=BUILD, text=True)
    assert " -o simulator " in link
    ours = f" -o {shlex.quote(str(folder / 'simulator'))} {shlex.quote(str(folder / 'broken.o'))} "
    subprocess.run(link.replace(" -o simulator ", ours), shell=True, cwd=BUILD, check=True)
    return folder / "simulator"


# The promise, what its check then says, and the change to the product.
SABOTAGE = [
    (1, "has no notice of it", "sources/queue/instances.cpp", "stored = false;", ""),
    (
        1,
        "had ended, and is back",
        "core/notices/listing.cpp",
        "if (!notice.is_active()) {",
        "if (notice.done.reset(); false) {",
    ),
    (
        2,
        "before its last safe moment",
        "core/pods/window.cpp",
        "return end - std::min",
        "return end - 10s - std::min",
    ),
    (3, "not been told to stop", "core/terms/verdict.cpp", "at_deadline == AtDeadline", "at_deadline != AtDeadline"),
    (4, "is moved for no cause", "engine/drain.cpp", '"spec.nodeName=" + node_name', '""'),
    (
        5,
        "hook is completed",
        "sources/queue/hooks.cpp",
        "== DrainState::Phase::Cleared",
        "!= DrainState::Phase::Waiting",
    ),
    (5, "still held", "providers/machine_api/machine.cpp", "DeletionStep::Release : ", "DeletionStep::Evacuate : "),
    (6, "drains that could wait", "core/admission/admission.cpp", "[group] >= most", "[group] > most"),
    (6, "are under repair", "core/admission/repair_holds.cpp", "repairing < load", "repairing <= load"),
    (7, "is cordoned", "core/stages/marks.cpp", "node.unschedulable = node.unschedulable && !record.cordoned;", ""),
]


@pytest.mark.parametrize(
    ("promise", "complaint", "source", "right", "wrong"), SABOTAGE, ids=lambda each: str(each)[:20]
)
def test_a_broken_product_is_caught_and_its_seed_replays(tmp_path, promise, complaint, source, right, wrong):
    binary = build_with(tmp_path, source, right, wrong)

    lines = (line for first in range(0, SEEDS, 10) for line in simulate(first, 10, binary=binary).stdout.splitlines())
    breach = next((line for line in lines if f"breaks promise {promise} " in line and complaint in line), None)

    assert breach
    replay = simulate("--trace", re.match(r"seed (\d+) ", breach)[1], binary=binary)
    assert (replay.returncode, replay.stdout.splitlines()[-1]) == (1, breach)
