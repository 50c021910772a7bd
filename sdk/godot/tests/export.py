"""The export of a scene that is moved and turned, with an area, a route and spawners."""

from cluster import Cluster, expect

from archive import Archive

PLACES = [
    '"pen": {"from":[96.0,3.0,-72.0],"to":[104.0,5.0,-68.0]}',
    '"waypoints":[[105.0,3.0,-75.0],[105.0,3.0,-65.0]]',
    '"area":[95.0,3.0,-74.0]',
    '"data":{"rank":"captain"}',
]


def export_makes_a_world_and_keeps_the_designers_files(archive: Archive, _: Cluster) -> None:
    world, scene = archive.demo / "world", archive.demo / "tests/yard.tscn"

    def export(complaint: str = "") -> None:
        code, output = archive.call(
            *archive.godot("--script", "addons/throng/export_world.gd", "--", str(scene))
        )
        expect(code == bool(complaint) and complaint in output, f"the export gave {code}:\n{output}")

    def check() -> None:
        code, output = archive.call(archive.throng, "check", world)
        expect(code == 0 and "8 NPCs" in output, f"throng check said:\n{output}")

    export()
    check()
    exported = (world / "scene.yaml").read_text()
    expect(all(place in exported for place in PLACES), f"scene.yaml is:\n{exported}")

    own = (
        (world / "world.yaml")
        .read_text()
        .replace("\nlevel: geometry.obj", "\nlevel: { file: navmesh.obj, kind: navmesh }")
    )
    (world / "world.yaml").write_text(own)
    export()
    expect((world / "world.yaml").read_text() == own, "the export changed world.yaml")
    check()

    (world / "scene.yaml").write_text("# Mine.\n")
    (world / "geometry.obj").unlink()
    export("scene.yaml was not written by an export")
    expect((world / "scene.yaml").read_text() == "# Mine.\n", "the export replaced a designer's file")
    expect(not (world / "geometry.obj").exists(), "a refused export wrote a file")

    (world / "scene.yaml").unlink()
    scene.write_text(scene.read_text().replace('archetype = "sheep"', ""))
    export("Sheep needs an archetype")
