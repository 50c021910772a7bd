# A wood with wolves and rabbits in it. Every other .yaml file in this directory is part of the world too,
# except scenarios: those under tests/, and those named *.test.yaml.
name: wolf-pack
size: 400m

areas:
  # A box between two corners, in metres.
  wood: { from: [100, 100], to: [300, 300] }

archetypes:
  # The standard library's grazer, which bolts from players.
  rabbit: { extends: std.critter }

spawners:
  # Four packs of five. The first of a pack leads it, and a hit on one alerts them all.
  - { archetype: wolf, area: wood, groups: 4, size: 5, respawn: 30s..60s }
  - { archetype: old_wolf, area: [200, 200], respawn: 2min }
  - { archetype: rabbit, groups: 30 }
