import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
SIMULATOR = BUILD / "simulator"
SEEDS = 1000


def simulate(*arguments, binary=SIMULATOR, env=None):
    return subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, timeout=600, env=env)
