"""`make simulate`. The seeds are fixed, so a run that passes here passes anywhere."""

import json
import re
import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
SIMULATOR = BUILD / "simulator"
SEEDS = 1000


def simulate(*arguments, binary=SIMULATOR):
    return subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, timeout=600)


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


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("findings/*.json")), ids=lambda path: path.stem)
def test_what_has_once_broken_a_promise(path):
    run = simulate("--stages", path)
    assert run.returncode == 0, run.stdout


def test_a_seed_replays_exactly():
    traces = [simulate("--trace", seed).stdout for seed in (3, 4, 3, 4)]
    assert traces[:2] == traces[2:]
    assert traces[0] != traces[1]


def build_with(folder, source, right, wrong):
    """The simulator, with one folder's object file linked ahead of its namesake in the libraries."""
    path = ROOT / "src" / source
    text = path.read_text()
    assert text.count(right) == 1, f"{source} has changed, so this needs another way to break it"
    (folder / "broken.cpp").write_text(text.replace(right, wrong))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    [entry] = [each for each in entries if f'"{path}"' in Path(each["file"]).read_text()]
    (folder / "all.cpp").write_text(Path(entry["file"]).read_text().replace(str(path), "broken.cpp"))
    # The large folders take much longer to optimize than that saves.
    quick = [entry["command"].split()[0], f"-I{ROOT}/src", "-std=c++2b"]
    compiler = shlex.split(entry["command"])[:-4] if source.startswith("core/") else quick
    subprocess.run([*compiler, "-w", "-o", folder / "broken.o", "-c", folder / "all.cpp"], cwd=BUILD, check=True)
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
    (2, "asked to be waited for", "core/pods/handling.cpp", 'wish == "wait"', 'wish == "never"'),
    (2, "ahead of an earlier tier", "core/pods/pod_plan.cpp", "handling.order > tier_", "handling.order < tier_"),
    (2, "ahead of its replacement", "core/pods/replacement.cpp", "moment) >= needed", "moment) >= 0"),
    (3, "not been told to stop", "core/terms/verdict.cpp", "at_deadline == AtDeadline", "at_deadline != AtDeadline"),
    (
        4,
        "is cordoned for no cause",
        "sources/queue/instances.cpp",
        "evacuations_.nodes_on(instance)",
        'evacuations_.nodes_on("i-0000")',
    ),
    (4, "was to stay", "core/pods/handling.cpp", 'wish == "skip"', 'wish == "never"'),
    (4, "before the cordon", "engine/node_writer.cpp", "just_failed_ = false;", "if (plan.drains()) return true;"),
    (
        4,
        "after it has recovered",
        "core/repair/node_planner.cpp",
        "(is_healthy(finding->diagnosis))",
        "(is_healthy(finding->diagnosis) && !decision_.notice)",
    ),
    (5, "another cluster's hook", "sources/queue/intake.cpp", "is_ours.value_or(false)", "true"),
    (
        6,
        "holds the Lease",
        "kube/election.cpp",
        "leads_until_ = began + renew_deadline_of(duration);",
        "leads_until_ = began + 1h;",
    ),
    (8, "gets no grace", "store/eviction.cpp", "grace.count()", "0"),
    (
        8,
        "no known deadline",
        "core/stages/prepare.cpp",
        ".deadline = verdict.known_deadline",
        ".deadline = verdict.soonest_end",
    ),
    (8, "more than the deadline needs", "core/pods/window.cpp", "(*end - from);", "(*end - from) / 2;"),
    (
        9,
        "nothing blocks it",
        "kube/gate.cpp",
        "gate.shares_[request_class]",
        "gate.shares_[request_class.substr(0, 0)]",
    ),
    (9, "nothing blocks it", "core/pods/window.cpp", "return from + (*last - from) / 2;", "return last;"),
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
    (6, "during a pause", "core/terms/verdict.cpp", "drains && all_are_paused", "false"),
    (6, "repaired unasked", "core/admission/repair_holds.cpp", "!load.takes_control_plane", "false"),
    (6, "no time to recover", "core/admission/repair_holds.cpp", "!request.recovering_until", "true"),
    (4, "a person works on it", "core/admission/repair_holds.cpp", "node.unschedulable && !(", "false && !("),
    (10, "nothing will replace it", "store/repair_policy.cpp", 'spec["terminateUngrouped"].is_true()', "true"),
    (10, "nothing will replace it", "providers/machine_api/machine_api.cpp", "machine.is_recreated &&", ""),
    (11, "are under maintenance", "core/admission/maintenance_holds.cpp", "size() < load.max", "size() <= load.max"),
    (
        11,
        "twice",
        "core/maintenance/maintenance.cpp",
        "return visit == nullptr;",
        "return !visit || !visit->holds_node();",
    ),
    (11, "is passed over", "core/maintenance/pool_plan.cpp", "report.due.empty() && !hold &&", ""),
    (
        5,
        "takes a step on it",
        "core/maintenance/visit_plan.cpp",
        "using enum Visit::Phase;",
        "using enum Visit::Phase;\n#define Cleared Draining",
    ),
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
