"""Run this through scripts/test-deploy."""

import os
import secrets
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from images import build_stand_ins, remove_images
from one_machine import OneMachine
from stack import Stack
from support import Check, Failure
from three_machines import ThreeMachines

STAGES = ["one-machine", "three-machines"]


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


def main(throng: Path, stage_names: list[str]) -> int:
    if not set(stage_names) <= set(STAGES):
        sys.exit(f"the stages are {' and '.join(STAGES)}, not {' '.join(stage_names)}")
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
        stacks: list[Stack] = []
        checks: list[Check] = []
        one = OneMachine(project, images, throng)
        if "one-machine" in stage_names:
            stacks += [one.stack]
            checks += one.checks()
        else:
            one.stack.compose("build", "secrets")
        if "three-machines" in stage_names:
            certificates = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            three = ThreeMachines(project, images, throng, certificates)
            stacks += three.stacks
            checks += three.checks()
        for stack in stacks:
            cleanup.callback(stack.remove)
        passed = run_checks(checks, stacks)
    failed = int(passed < len(checks))
    skipped = len(checks) - passed - failed
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:] or STAGES))
