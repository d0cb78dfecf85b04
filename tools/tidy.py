"""Runs clang-tidy on every file of a build folder, but for the targets that it has passed with the same inputs."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = [ROOT / "tools/environment.yml", ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy"]


@cache
def inputs_of(source: Path) -> frozenset[Path]:
    """The file, and the project's headers that it reaches."""
    found = {source}
    for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        beside = source.parent / name
        found |= inputs_of(beside if beside.exists() else ROOT / "src" / name)
    return frozenset(found)


def check(build: Path, target: str, entries: list[dict[str, str]]) -> bool:
    """A target's files are checked as one, as they are compiled: most of the time goes to their headers."""
    sources = sorted(Path(each["file"]) for each in entries)
    flags = shlex.split(entries[0]["command"])[1:-4]
    flags += sorted({flag for each in entries for flag in shlex.split(each["command"]) if flag.startswith("-D")})
    digest = hashlib.sha256(" ".join(flags).encode())
    for path in [*SETTINGS, *sorted(frozenset().union(*map(inputs_of, sources)))]:
        digest.update(path.read_bytes())
    passed = build / "passed" / digest.hexdigest()
    if passed.exists():
        return True
    # By this name the analyzer knows to follow the paths through the files that are included.
    unit = build / f"UnifiedSource-{target}.cpp"
    unit.write_text("".join(f'#include "{each}"  // NOLINT(bugprone-suspicious-include)\n' for each in sources))
    settings = ROOT / ("tests/.clang-tidy" if sources[0].is_relative_to(ROOT / "tests") else ".clang-tidy")
    command = ["clang-tidy", "--quiet", f"--config-file={settings}", str(unit), "--", *flags]
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
        return False
    passed.touch()
    return True


def main(build: Path) -> int:
    (build / "passed").mkdir(exist_ok=True)
    targets = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not Path(entry["file"]).is_relative_to(build.resolve()):
            targets[re.findall(r"CMakeFiles/(.+?)\.dir/", entry["command"])[0]].append(entry)
    largest_first = sorted(targets, key=lambda name: -len(targets[name]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda name: check(build, name, targets[name]), largest_first))
    print(f"clang-tidy: {results.count(True)} of {len(results)} targets are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
