"""Tests the add-on in Godot. The arguments are throng, the add-on's library, and words to choose tests by."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import ROOT, Cluster, Failure, expect

from archive import Archive
from benchmark import benchmark
from demo import demo_pays_once_despite_faults, server_gives_commands_and_refuses_bad_values
from export import export_makes_a_world_and_keeps_the_designers_files
from guide import guide_leads_to_a_chase_and_loot

LOG_LINES = 25


def server_passes_the_game_server_test(archive: Archive, _: Cluster) -> None:
    command = shlex.join(["env", f"HOME={archive.environment['HOME']}", *archive.script("boss_server")])
    done = subprocess.run(
        [ROOT / "scripts/test-game-server", archive.throng, command], stdout=subprocess.PIPE, text=True
    )
    expect(done.returncode == 0, f"scripts/test-game-server said:\n{done.stdout}")


TESTS = [
    export_makes_a_world_and_keeps_the_designers_files,
    server_gives_commands_and_refuses_bad_values,
    demo_pays_once_despite_faults,
    guide_leads_to_a_chase_and_loot,
    server_passes_the_game_server_test,
]


def run(throng: Path, library: Path, words: list[str], directory: Path) -> None:
    tests = [test for test in [*TESTS, benchmark] if any(word in test.__name__ for word in words)]
    expect(tests or not words, f"no test's name has any of {words}")
    archive = Archive(throng, library, directory)
    for test in tests or TESTS:
        began, cluster = time.monotonic(), Cluster(throng, Path(tempfile.mkdtemp(dir=directory)))
        try:
            test(archive, cluster)
        except (Failure, KeyboardInterrupt):
            for name, process in cluster.processes.items():
                print(f"\n==> {name}", *process.log.read_text().splitlines()[-LOG_LINES:], sep="\n")
            raise
        finally:
            cluster.stop()
        print(f"ok  {time.monotonic() - began:4.0f} s  {test.__name__}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:], Path(scratch))
        except Failure as failure:
            sys.exit(f"\nFAILED: {failure}")
