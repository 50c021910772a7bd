# Exactly 10,000 NPCs on 16 regions. Caravans cross each of the 24 borders between regions in both directions,
# about six groups a second in all, with or without players.
version: 1
name: crossing
seed: 1
size: 2km
regions: { columns: 4, rows: 4 }

routes:
  row_1: { shape: there_and_back, waypoints: [[350, 250], [1650, 250]] }
  row_2: { shape: there_and_back, waypoints: [[350, 750], [1650, 750]] }
  row_3: { shape: there_and_back, waypoints: [[350, 1250], [1650, 1250]] }
  row_4: { shape: there_and_back, waypoints: [[350, 1750], [1650, 1750]] }
  column_1: { shape: there_and_back, waypoints: [[250, 350], [250, 1650]] }
  column_2: { shape: there_and_back, waypoints: [[750, 350], [750, 1650]] }
  column_3: { shape: there_and_back, waypoints: [[1250, 350], [1250, 1650]] }
  column_4: { shape: there_and_back, waypoints: [[1750, 350], [1750, 1650]] }
  # Round the middle, where four regions meet, with short stays in each.
  roundabout: { waypoints: [[920, 920], [1080, 920], [1080, 1080], [920, 1080]], pause: 1s }

archetypes:
  caravan: { walk: 5m/s, run: 8m/s, sight: 15m, always_awake: true }
  wolf: {}

spawners:
  # 2,000 on the roads.
  - { archetype: caravan, route: row_1, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: row_2, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: row_3, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: row_4, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: column_1, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: column_2, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: column_3, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: column_4, groups: 60, size: 4, spread: 8m }
  - { archetype: caravan, route: roundabout, groups: 20, size: 4, spread: 8m }
  # 8,000 in packs.
  - { archetype: wolf, groups: 1600, size: 5 }
