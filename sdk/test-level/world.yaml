# For scripts/test-sdks: a level that is away from the origin, in Unity's coordinates.
name: slope
engine: unity
level: { file: floor.obj, kind: navmesh }

areas:
  start: [-20, 2.5, 105]

archetypes:
  statue:
    sight: 0m
    tree: { do: stand }

spawners:
  - { archetype: statue, area: [-15, 5, 130] }
