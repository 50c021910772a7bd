# A lane 12 cells wide, with a day that lasts until the test shortens it.
size: [24, 48]
game: {
  mode: siege,
  day_s: 100000,
  first_wave: 24,
  materials: 100,
  fence_health: 100,
  wall_health: 100000,
  health: 100000,
}
areas:
  start: [13, 35]
  camp: { from: [4, 36], to: [20, 46] }
  north: { from: [2, 1], to: [22, 8] }
archetypes:
  zombie: { sight: none, run: 3.5m/s, radius: 0.5m, solid: true, breach: { damage: 10 } }
spawners:
  - { name: horde, archetype: zombie, area: north, groups: 24, waves: { groups: 24 }, toward: camp }
