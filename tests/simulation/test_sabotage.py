"""Each check of a promise must be able to fail. So the product is broken, in one line at a time."""

import json
import os
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

import pytest
from simulator import BUILD, ROOT, SEEDS, simulate

# By source file: the promise, what its check then says, a piece of the source, and what is put in its place.
# There, {} stands for that piece. BROKEN is true only in the one test, so that a folder is compiled once for all.
SABOTAGE = {
    "core/admission/admission.cpp": [(6, "drains that could wait", "taken < most", "{} + BROKEN")],
    "core/admission/maintenance_holds.cpp": [
        (11, "are under maintenance", "unavailable < load.max_unavailable", "{} + BROKEN")
    ],
    "core/admission/repair_holds.cpp": [
        (6, "are under repair", "repairing < load.policy->max_concurrent", "{} + BROKEN"),
        (6, "repaired unasked", "!load.policy->takes_control_plane", "!BROKEN && {}"),
        (6, "no time to recover", "!request.recovering_until", "BROKEN || {}"),
        (4, "a person works on it", "node.unschedulable && !(", "!BROKEN && {}"),
    ],
    "core/guard/verdict.cpp": [
        (15, "past maxHold", "Bound bound{entry.since + policy.max_hold", "{} * (1 + BROKEN)"),
        (15, "until its drainer gives up", "end < bound.time", "!BROKEN && {}"),
        (16, "takes the last Ready pod", "return plan.left.empty() ||", "{} BROKEN ||"),
    ],
    "core/maintenance/maintenance.cpp": [
        (11, "twice", "return operation == nullptr &&", "if (BROKEN) return !operation || !operation->holds_node(); {}")
    ],
    "core/maintenance/pool_plan.cpp": [
        (11, "is passed over", "report_.done == report_.nodes ?", "(BROKEN || report_.done == report_.nodes) ?")
    ],
    "core/maintenance/record_plan.cpp": [
        (13, "counts as done", "operation.phase == Operation::Phase::Settling ||", "BROKEN || {}")
    ],
    "core/stages/plan.cpp": [
        (
            5,
            "takes a step on it",
            "state.phase = Draining;",
            "state.phase = BROKEN && plan.node.maintenance_under_way() ? Cleared : Draining;",
        )
    ],
    "core/notices/listing.cpp": [
        (1, "had ended, and is back", "if (!notice.is_active()) {", "if (BROKEN) notice.done.reset(); {}")
    ],
    "core/pods/handling.cpp": [
        (2, "asked to be waited for", 'annotation == "wait"', "!BROKEN && {}"),
        (4, "was to stay", 'annotation == "skip"', "!BROKEN && {}"),
        (12, "nobody has asked", "pod.is_unmanaged() && !pod.is_safe_to_evict", "!BROKEN && {}"),
    ],
    "core/pods/pod_plan.cpp": [
        (2, "ahead of an earlier tier", "handling.order > tier_", "(BROKEN ? handling.order < tier_ : {})")
    ],
    "core/pods/replacement.cpp": [(2, "ahead of its replacement", "clock) >= needed", "{} * !BROKEN")],
    "core/pods/rollout.cpp": [
        (14, "below its rollout's limit", "available > must_stay", "available + BROKEN > must_stay"),
    ],
    "core/pods/replicas.cpp": [(6, "has settled after", "replicas.available >= replicas.needed", "BROKEN || {}")],
    "core/pods/protections.cpp": [
        (14, "below its rollout's limit", "plan_.past_rollout.try_emplace(id, why);", "if (!BROKEN) {}"),
    ],
    "core/pods/window.cpp": [
        (2, "before its last safe moment", "return end - std::min", "return end - 10s * BROKEN - std::min"),
        (8, "more than the deadline needs", "(*end - from);", "(*end - from) / (1 + BROKEN);"),
        (9, "nothing blocks it", "return from + (*last - from) / 2;", "if (BROKEN) return last; {}"),
    ],
    "core/repair/node_planner.cpp": [
        (
            2,
            "while its machine is on",
            "candidate_.steps.object_phase() == StepObjectState::Phase::Succeeded",
            "({} || (BROKEN && candidate_.steps.object))",
        ),
        (4, "after it has recovered", "(is_healthy(finding->diagnosis))", "({} && !(BROKEN && decision_.notice))"),
    ],
    "core/stages/marks.cpp": [
        (7, "is cordoned", "node.unschedulable = node.unschedulable && !record.cordoned;", "if (!BROKEN) {}")
    ],
    "core/stages/prepare.cpp": [
        (
            8,
            "no known deadline",
            ".deadline = resolved.known_deadline",
            ".deadline = BROKEN ? resolved.soonest_end : resolved.known_deadline",
        )
    ],
    "core/terms/resolved_terms.cpp": [
        (3, "not been told to stop", "cause.at_deadline == AtDeadline::Delete", "BROKEN != ({})"),
        (6, "during a pause", "drains && all_are_paused", "!BROKEN && {}"),
    ],
    "engine/node/node_writer.cpp": [
        (4, "before the cordon", "just_failed_ = false;", "if (!BROKEN) {} else if (plan.drains()) return true;")
    ],
    "kube/election.cpp": [
        (
            6,
            "holds the Lease",
            "leads_until_ = began + renew_deadline_of(duration);",
            "{} if (BROKEN) leads_until_ = began + 1h;",
        )
    ],
    "kube/request_queue.cpp": [
        (9, "nothing blocks it", "queue.shares_[request_class]", 'BROKEN ? queue.shares_[""] : {}')
    ],
    "providers/machine_api/machine.cpp": [
        (5, "still held", "is_done_with(*node, notice, drain_state) ?", "!BROKEN && {}")
    ],
    "providers/machine_api/machine_api.cpp": [
        (10, "nothing will replace it", "machine.is_recreated &&", "(BROKEN || machine.is_recreated) &&")
    ],
    "sources/queue/hooks.cpp": [
        (
            5,
            "hook is completed",
            "== DrainState::Phase::Cleared",
            "{} || (BROKEN && services_.fleet.drain_state(node->name).phase != DrainState::Phase::Waiting)",
        )
    ],
    "sources/queue/instances.cpp": [
        (1, "has no notice of it", "stored = false;", "if (!BROKEN) {}"),
        (
            4,
            "is cordoned for no cause",
            "fleet_.nodes_on(instance)",
            'BROKEN ? fleet_.nodes_on("i-0000") : {}',
        ),
    ],
    "sources/queue/intake.cpp": [(5, "another cluster's hook", "is_ours.value_or(false)", "BROKEN || {}")],
    "store/eviction.cpp": [(8, "gets no grace", "grace.count()", "BROKEN ? 0 : {}")],
    "store/repair_policy.cpp": [
        (10, "nothing will replace it", 'spec["terminateUngrouped"].is_true()', "BROKEN || {}")
    ],
}


def folder_of(source):
    return "/".join(source.split("/")[: 2 if source.startswith("core/") else 1])


def sabotaged(source):
    text = (ROOT / "src" / source).read_text()
    for _, complaint, right, wrong in SABOTAGE[source]:
        assert text.count(right) == 1, f"{source} has changed, so this needs another way to break it"
        asked = f'std::string_view(getenv("BROKEN")) == "{source}: {complaint}"'
        is_chosen = f"[] {{ static const bool is_chosen = {asked}; return is_chosen; }}()"
        text = text.replace(right, wrong.replace("{}", right).replace("BROKEN", is_chosen))
    return text


@cache
def build_with(folder, work):
    """The simulator, with that folder's object file linked ahead of its namesake in the libraries."""
    work /= folder
    work.mkdir(parents=True)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    [entry] = [each for each in entries if f"/{folder.replace('/', '_')}.dir/Unity/" in each["file"]]
    unit = Path(entry["file"]).read_text()
    for source in (each for each in SABOTAGE if folder_of(each) == folder):
        (work / Path(source).name).write_text(sabotaged(source))
        unit = unit.replace(str(ROOT / "src" / source), Path(source).name)
    (work / "all.cpp").write_text(unit)
    # The large folders take much longer to optimize than that saves.
    quick = [entry["command"].split()[0], f"-I{ROOT}/src", "-std=c++2b"]
    compiler = shlex.split(entry["command"])[:-4] if folder.startswith("core/") else quick
    subprocess.run([*compiler, "-w", "-o", work / "broken.o", "-c", work / "all.cpp"], cwd=BUILD, check=True)
    link = subprocess.check_output(["ninja", "-t", "commands", "-s", "simulator"], cwd=BUILD, text=True)
    assert " -o simulator " in link
    ours = f" -o {shlex.quote(str(work / 'simulator'))} {shlex.quote(str(work / 'broken.o'))} "
    subprocess.run(link.replace(" -o simulator ", ours), shell=True, cwd=BUILD, check=True)
    return work / "simulator"


@pytest.mark.parametrize(
    ("source", "promise", "complaint"),
    [
        pytest.param(source, promise, complaint, marks=pytest.mark.xdist_group(folder_of(source)))
        for source, changes in SABOTAGE.items()
        for promise, complaint in dict.fromkeys(each[:2] for each in changes)
    ],
)
def test_a_broken_product_is_caught_and_its_seed_replays(tmp_path_factory, source, promise, complaint):
    binary = build_with(folder_of(source), tmp_path_factory.getbasetemp())

    def run(*arguments, broken=f"{source}: {complaint}"):
        extras = ["--guard"] if "guard" in source.split("/") else []
        return simulate(*extras, *arguments, binary=binary, env={**os.environ, "BROKEN": broken})

    lines = (line for first in range(0, SEEDS, 5) for line in run(first, 5).stdout.splitlines())
    breach = next((line for line in lines if f"breaks promise {promise} " in line and complaint in line), None)

    assert breach
    seed = re.match(r"seed (\d+) ", breach)[1]
    replay = run("--trace", seed)
    assert (replay.returncode, replay.stdout.splitlines()[-1]) == (1, breach)
    assert run(seed, broken="nothing").returncode == 0
