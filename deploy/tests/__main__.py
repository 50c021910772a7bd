"""Run this through scripts/test-deploy."""

import os
import secrets
import signal
import sys
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from images import build_stand_ins, remove_images
from one_machine import OneMachine
from stack import Stack
from support import Check, Failure
from three_machines import ThreeMachines


def run_checks(checks: list[Check], stacks: list[Stack]) -> int:
    """Stops at the first failure, since each check builds on the last. Returns how many passed."""
    for passed, (name, check) in enumerate(checks):
        started = time.monotonic()
        try:
            note = check()
        except Exception as error:
            for stack in stacks:
                stack.print_logs()
            print(f"FAILED {name}: {error if isinstance(error, Failure) else traceback.format_exc()}")
            return passed
        print(f"ok {time.monotonic() - started:5.1f} s  {name}" + (f" ({note})" if note else ""))
    return len(checks)


def main(throng: Path) -> int:
    if not throng.is_file():
        sys.exit(f"there is no {throng}; run `cargo build`, or name another binary")
    # So that being killed cleans up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The stand-ins are read by users other than this one.
    os.umask(0o022)
    project = f"throng-test-{secrets.token_hex(4)}"
    with ExitStack() as cleanup:
        cleanup.callback(remove_images, project)
        images = build_stand_ins(project, throng)
        one, three = OneMachine(project, images, throng), ThreeMachines(project, images)
        stacks = [one.stack, *three.stacks]
        for stack in stacks:
            cleanup.callback(stack.remove)
        checks = one.checks() + three.checks()
        passed = run_checks(checks, stacks)
    failed = int(passed < len(checks))
    skipped = len(checks) - passed - failed
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
