#!/usr/bin/env python3
"""Writes keep.obj beside this script, in Godot's coordinates: metres, x east, y up and z south."""

from itertools import pairwise
from pathlib import Path

Point = tuple[float, float, float]
Span = tuple[float, float]
# A face's corners run counter-clockwise when seen from outside.
Face = list[Point]

GROUND: tuple[Span, Span] = ((-40, 40), (-36, 48))
ROADS: list[tuple[Span, Span]] = [((-2, 2), (-10, 48)), ((2, 40), (24, 28))]
POND: tuple[Span, Span] = ((-32, -8), (30, 38))
POND_DEPTH = 0.2
UPPER_FLOOR = 4.0
STEPS = 20


def flat(x: Span, y: float, z: Span) -> Face:
    return [(x[0], y, z[0]), (x[0], y, z[1]), (x[1], y, z[1]), (x[1], y, z[0])]


def slab(top: Face, thickness: float) -> list[Face]:
    bottom = [(x, y - thickness, z) for x, y, z in top]
    sides = [[top[i], bottom[i], bottom[(i + 1) % 4], top[(i + 1) % 4]] for i in range(4)]
    return [top, bottom[::-1], *sides]


def box(x: Span, y: Span, z: Span) -> list[Face]:
    return slab(flat(x, y[1], z), y[1] - y[0])


def ramp(x: Span, y: Span, z: Span) -> list[Face]:
    """A slab whose top goes from y[0] at x[0] to y[1] at x[1]."""
    return slab([(x[0], y[0], z[0]), (x[0], y[0], z[1]), (x[1], y[1], z[1]), (x[1], y[1], z[0])], 0.3)


def grass() -> list[Face]:
    """The ground, without the roads and the pond."""
    holes = [*ROADS, POND]
    xs, zs = (sorted({edge for area in [GROUND, *holes] for edge in area[axis]}) for axis in (0, 1))
    return [
        flat(x, 0, z)
        for x in pairwise(xs)
        for z in pairwise(zs)
        if not any(hx[0] <= x[0] < hx[1] and hz[0] <= z[0] < hz[1] for hx, hz in holes)
    ]


def stairs() -> list[Face]:
    """They rise westwards along the hall's north wall."""
    rise = UPPER_FLOOR / STEPS
    steps = (box((-5.5 - i / 2, -5 - i / 2), (0, rise * (i + 1)), (-29, -26)) for i in range(STEPS))
    return [face for step in steps for face in step]


def objects() -> dict[str, list[Face]]:
    wall, parapet, ceiling = (0, 5), (0, UPPER_FLOOR + 1), (UPPER_FLOOR - 0.3, UPPER_FLOOR)
    legs = [box((x, x + 0.5), (0, 4.7), (z, z + 0.5)) for x in (11, 17.5) for z in (-28, -21.5)]
    return {
        "Grass": grass(),
        "RoadSouth": [flat(ROADS[0][0], 0, ROADS[0][1])],
        "RoadEast": [flat(ROADS[1][0], 0, ROADS[1][1])],
        "Pond": [flat(POND[0], -POND_DEPTH, POND[1])],
        "WallNorth": box((-20, 20), wall, (-29.6, -29)),
        "WallWest": box((-20, -19.4), wall, (-29, 10)),
        "WallEast": box((19.4, 20), wall, (-29, 10)),
        "WallSouth": box((-19.4, -2), wall, (9.4, 10)) + box((2, 19.4), wall, (9.4, 10)),
        "GateArch": box((-2, 2), (3.5, 5), (9.4, 10)),
        "HallEast": box((-1.6, -1), parapet, (-29, -14)),
        "HallSouth": box((-19.4, -11.5), parapet, (-14.6, -14)) + box((-8.5, -1.6), parapet, (-14.6, -14)),
        "HallArch": box((-11.5, -8.5), (3, parapet[1]), (-14.6, -14)),
        "Stairs": stairs(),
        "UpperFloor": box((-19.4, -1.6), ceiling, (-26, -14.6)) + box((-19.4, -15), ceiling, (-29, -26)),
        "TowerLegs": [face for leg in legs for face in leg],
        "TowerTop": box((11, 18), (4.7, 5), (-28, -21)),
        "Crate": box((8, 9.2), (0, 1), (0, 1.2)),
        "BridgeWest": ramp((-17, -5), (0, 3.5), (15, 19)),
        "BridgeDeck": box((-5, 5), (3.2, 3.5), (15, 19)),
        "BridgeEast": ramp((5, 17), (3.5, 0), (15, 19)),
    }


def main() -> None:
    lines = ["# Written by make_level.py."]
    numbers: dict[str, int] = {}
    for name, faces in objects().items():
        lines.append(f"o {name}")
        for face in faces:
            corners = [" ".join(f"{round(part, 3):g}" for part in corner) for corner in face]
            for corner in corners:
                if corner not in numbers:
                    numbers[corner] = len(numbers) + 1
                    lines.append(f"v {corner}")
            lines.append("f " + " ".join(str(numbers[corner]) for corner in corners))
    Path(__file__).with_name("keep.obj").write_text("\n".join(lines) + "\n", newline="\n")


if __name__ == "__main__":
    main()
