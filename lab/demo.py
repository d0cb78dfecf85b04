"""`make demo`: the real binary and a real control plane, shown as a timeline."""

import signal
import sys

from lab import demo_guard, demo_patch, demo_repair, demo_spot, demo_storm

SCENARIOS = {
    "spot": demo_spot.run,
    "storm": demo_storm.run,
    "repair": demo_repair.run,
    "patch": demo_patch.run,
    "guard": demo_guard.run,
}


def main(arguments: list[str]) -> int:
    name = arguments[0] if arguments else "spot"
    if name not in SCENARIOS:
        print(f"There is no scenario {name}. Choose from: {', '.join(SCENARIOS)}", file=sys.stderr)
        return 2
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return 0 if SCENARIOS[name]() else 1
    except KeyboardInterrupt:
        print("\nInterrupted. The cluster has been stopped and removed.")
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
