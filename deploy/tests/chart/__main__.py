"""Run this through scripts/test-helm."""

import random
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from chart.control_plane import ControlPlane
from chart.kubelet import Kubelet
from chart.release import Release
from chart.sandbox import Sandbox
from support import run_checks


def main(throng: Path) -> int:
    if not throng.is_file():
        sys.exit(f"there is no {throng}; run `cargo build`, or name another binary")
    # So that being killed cleans up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Loopback addresses of this run's own, so that the chart's ports are free.
    network = f"127.{random.randrange(1, 255)}.{random.randrange(256)}"
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="throng-helm-")))
        plane = ControlPlane(scratch, f"{network}.1", throng)
        cleanup.callback(plane.stop)
        kubelet = Kubelet(plane, Sandbox(scratch, throng), scratch, network)
        cleanup.callback(kubelet.stop)

        def print_logs() -> None:
            for log in sorted(scratch.glob("*.log")):
                print(f"--- {log.stem}", *log.read_text().splitlines()[-15:], sep="\n")

        return run_checks(Release(plane, kubelet, scratch, throng).checks(), print_logs)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
