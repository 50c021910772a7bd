# Always awake, so that a respawn is logged with no player near.
version: 1
name: quick-respawn
seed: 1
size: 200m
regions: { columns: 2, rows: 2 }

archetypes:
  rat: { health: 10, always_awake: true }

spawners:
  - { archetype: rat, groups: 400, respawn: 45s }
