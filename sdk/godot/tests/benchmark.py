"""Prints the add-on's time a frame with 5,000 moving NPCs in view."""

import os

from cluster import Cluster

from archive import Archive, expect_no_problems, finish

WORLD = """
engine: godot
size: 280m
regions: { columns: 1, rows: 1 }
areas:
  start: { from: [139, 0, 139], to: [141, 1, 141] }
archetypes:
  grunt: { sight: none, keep_apart: false, tree: { do: patrol } }
spawners:
  - { archetype: grunt, groups: 1000, size: 5 }
"""


def benchmark(archive: Archive, cluster: Cluster) -> None:
    world = cluster.directory / "world"
    world.mkdir()
    (world / "world.yaml").write_text(WORLD)
    http, _ = archive.start_dev(cluster, world, "--nodes=1")
    for mode in "multimesh", "scenes":
        command = archive.script(
            "draw_crowd", f"--http={http}", f"--mode={mode}", window="DISPLAY" in os.environ
        )
        client = cluster.run(mode, *command, environment=archive.environment)
        finish(client)
        expect_no_problems(client)
        print(client.says(f"{mode}: .*")[0])
