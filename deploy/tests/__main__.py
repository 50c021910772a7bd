"""Run this through scripts/test-deploy."""

import os
import secrets
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from images import build_stand_ins, remove_images
from one_machine import OneMachine
from stack import Stack
from support import Check, run_checks
from three_machines import ThreeMachines

STAGES = ["one-machine", "three-machines"]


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

        def print_logs() -> None:
            for stack in stacks:
                stack.print_logs()

        return run_checks(checks, print_logs)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:] or STAGES))
