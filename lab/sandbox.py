"""Runs a command in private namespaces with no route out, the only place where the lab starts kubelets.

Usage: python -m lab.sandbox COMMAND...

Where that is not allowed, the command runs as it is, and is_inside() is false.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

API_ADDRESS = "10.96.0.1"  # Where pods expect the API server: the first address of the Services' range.
_MARK = "LIFEBOAT_LAB_SANDBOX"
_UNSHARE = [
    "unshare",
    "--mount",
    "--net",
    "--pid",
    "--uts",
    "--ipc",
    "--cgroup",
    "--fork",
    "--kill-child",
    "--mount-proc",
]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def is_inside() -> bool:
    """The variable names the network namespace that was left, so it cannot pass for a sandbox outside one."""
    return os.environ.get(_MARK, os.readlink("/proc/self/ns/net")) != os.readlink("/proc/self/ns/net")


def _own_cgroup() -> Path | None:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [fields[1] for fields in mounts if fields[2] == "cgroup2"]
    paths = [line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::")]
    return Path(roots[0] + paths[0]) if roots and paths else None


def _enter(command: list[str]) -> int:
    parent = _own_cgroup()
    allowed = os.geteuid() == 0 and subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode == 0
    if not allowed or parent is None or not os.access(parent, os.W_OK):
        return subprocess.run(command).returncode
    # A kubelet takes the root of the cgroups that it sees for its own, so it is shown only this empty one.
    group = Path(tempfile.mkdtemp(prefix="lifeboat-lab-", dir=parent))
    try:
        return subprocess.run(
            [*_UNSHARE, sys.executable, "-m", "lab.sandbox", *command],
            env={**os.environ, _MARK: os.readlink("/proc/self/ns/net")},
            preexec_fn=lambda: (group / "cgroup.procs").write_text("0"),
        ).returncode
    finally:
        for folder, _, _ in os.walk(group, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)


def _furnish_and_run(command: list[str]) -> int:
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", f"{API_ADDRESS}/32", "dev", "lo")
    run("mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
    run("mount", "-t", "cgroup2", "none", "/sys/fs/cgroup")
    child = subprocess.Popen(command)
    while True:  # As process 1, it must reap all orphans.
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_furnish_and_run(sys.argv[1:]) if is_inside() else _enter(sys.argv[1:]))
