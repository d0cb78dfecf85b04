"""Runs clang-tidy on every file of a build folder, but for those that it has passed with the same inputs."""

import hashlib
import json
import os
import re
import subprocess
import sys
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


def check(build: Path, entry: dict[str, str]) -> bool:
    digest = hashlib.sha256(entry["command"].encode())
    for path in [*SETTINGS, *sorted(inputs_of(Path(entry["file"])))]:
        digest.update(path.read_bytes())
    passed = build / "passed" / digest.hexdigest()
    if passed.exists():
        return True
    run = subprocess.run(["clang-tidy", "--quiet", "-p", build, entry["file"]], capture_output=True, text=True)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
        return False
    passed.touch()
    return True


def main(build: Path) -> int:
    (build / "passed").mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [each for each in entries if not Path(each["file"]).is_relative_to(build.resolve())]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: check(build, entry), entries))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
