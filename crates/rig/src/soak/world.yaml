# 1,500 NPCs, in a world so small that every region is always in some bot's view.
version: 1
name: soak
seed: 1
size: 300m
regions: { columns: 3, rows: 3 }
view: 80m

routes:
  ring: { waypoints: [[50, 50], [250, 50], [250, 250], [50, 250]] }

archetypes:
  # Too tough for the bots to kill, so that handoffs never stop.
  caravan: { health: 1000000, walk: 6m/s, sight: 2m, always_awake: true }
  rat: { health: 10, sight: 2m, corpse: 5s }
  # Wolves take several hits to kill, and chase bots across borders.
  wolf: { health: 60, sight: 12m, corpse: 5s, attack: { range: 2m, every: 2s, damage: 2 } }

spawners:
  - { archetype: caravan, route: ring, groups: 50, size: 2, respawn: 30s }
  - { archetype: rat, groups: 550, size: 2, respawn: 30s }
  - { archetype: wolf, groups: 100, size: 3, respawn: 30s }
