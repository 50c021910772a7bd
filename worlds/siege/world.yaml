# A ruined fort with four gaps in its walls. Close the gaps by day, because a horde comes at night.
# `throng dev --world worlds/siege` runs it, and docs/designer/hordes.md explains the keys.
name: siege
size: 128m
cell: 2m
regions: { columns: 2, rows: 2 }
view: 128m

# For the referee, which builds the players' walls, writes the hour and sends for the horde at dusk.
game:
  mode: siege
  day_s: 96
  first_wave: 60
  wave_growth: 30
  materials: 36
  fence_health: 120
  wall_health: 600
  shot: bolt
  shot_every_s: 0.2
  health: 200
  points_brute: 10
facts: { hour: 8 }

areas:
  yard: { from: [52, 54], to: [76, 74] }
  start: { from: [60, 60], to: [68, 68] }
  north_wood: { from: [8, 4], to: [120, 24] }

walls:
  - { line: [[51, 53], [77, 53], [77, 75], [51, 75], [51, 53]] }
clear:
  - { from: [60, 52], to: [68, 54] }
  - { from: [58, 74], to: [70, 76] }
  - { from: [50, 62], to: [52, 68] }
  - { from: [76, 60], to: [78, 66] }
pits:
  - { polygon: [[24, 60], [34, 56], [40, 64], [36, 76], [26, 74]] }
screens:
  - { from: [88, 44], to: [96, 48] }
  - { from: [84, 80], to: [88, 88] }

modifiers:
  sunlight: { health: -20, every: 0.5s }

archetypes:
  zombie:
    extends: std.melee
    health: 40
    walk: 1.5m/s
    run: 3.5m/s
    radius: 0.5m
    sight: 12m
    corpse: 3s
    attack: { range: 1m, every: 1.2s, damage: 5 }
    settings: { flee_below: 0%, stun_above: 100% }
    # Nobody walks through a zombie, so zombies queue at a gap.
    solid: true
    # It breaks a wall when that is quicker than walking round.
    breach: { damage: 10 }
    modifiers: { sunlight: world.hour >= 6 and world.hour < 20 }
  runner: { extends: zombie, health: 20, run: 5m/s, radius: 0.4m, breach: { damage: 5 } }
  brute:
    extends: zombie
    health: 200
    run: 2.5m/s
    radius: 0.8m
    attack: { every: 2s, damage: 20 }
    breach: { damage: 60 }
  bolt: { projectile: { damage: 20 }, run: 40m/s, box: 0.6m, lifetime: 1s }

spawners:
  # It waits for the game server's command, and each wave marches on the yard. `groups` is the most alive at once.
  - name: horde
    pool: { zombie: 12, runner: 3, brute: 1 }
    area: north_wood
    groups: 600
    waves: { groups: 60 }
    toward: yard
