# An even load of 4,000 NPCs. Bots kill with one hit, caravans keep crossing borders, and nothing respawns in a run.
version: 1
name: slow-respawn
seed: 1
size: 1.2km
# Short, so that where the bots happen to stand hardly changes the load.
view: 30m
regions: { columns: 6, rows: 6 }

routes:
  ring: { waypoints: [[300, 300], [900, 300], [900, 900], [300, 900]] }

archetypes:
  # Out of the bots' league, so that handoffs never stop.
  caravan: { health: 100000, walk: 5m/s, always_awake: true }
  rat: { health: 10, always_awake: true }

spawners:
  - { archetype: caravan, route: ring, groups: 100, size: 2, respawn: 3600s }
  - { archetype: rat, groups: 1900, size: 2, respawn: 3600s }
