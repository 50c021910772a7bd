# A 3D level: a walled courtyard with a hall of two floors and a watchtower, and outside the gate a bridge over the
# road, and a pond. docs/designer/levels.md explains the keys.
version: 1
name: keep
seed: 11
view: 60m
visibility: sight
regions: { columns: 2, rows: 2 }
border_margin: 4m
# For the referee.
game: { shot: bolt }

# Every point is as Godot's editor shows it: x east, y up and z south, in metres.
engine: godot
# make_level.py writes this file.
level: keep.obj

surfaces:
  road: { objects: Road* }
  water: { objects: Pond }

links:
  # The only way up the tower.
  ladder: { from: [14.5, 0, -19.5], to: [14.5, 5, -22], plays: climb, speed: 2m/s }
  bridge_drop: { from: [3.5, 3.5, 18.3], to: [3.5, 0, 20.5], plays: jump, speed: 6m/s, one_way: true }

doors:
  gate: { from: [-2, 0, 9.4], to: [2, 3.5, 10], open: true }
  hall_door: { from: [-11.5, 0, -14.6], to: [-8.5, 3, -14], open: true }

areas:
  # The referee starts players here.
  start: { from: [-2, 0, 40], to: [2, 1, 46] }
  courtyard: { from: [-19, 0, -13], to: [19, 2, 9] }
  # These two differ only in height.
  hall: { from: [-18, 0, -25], to: [-3, 2, -16] }
  upstairs: { from: [-18, 4, -25], to: [-3, 6, -16] }
  tower: { from: [11, 5, -28], to: [18, 7, -21] }
  bridge: { from: [-5, 3.5, 15], to: [5, 5.5, 19] }
  pond: { from: [-31, -1, 31], to: [-9, 1, 37] }
  green: { from: [8, 0, 30], to: [36, 2, 44] }

routes:
  # From the courtyard, through the hall and up the stairs.
  rounds:
    shape: there_and_back
    pause: 3s
    waypoints: [[10, 0, -6], [-10, 0, -18], [-6, 4, -18]]
  # The costs of the villagers keep them on the road, which goes under the bridge.
  to_market:
    shape: there_and_back
    pause: 5s
    waypoints: [[36, 0, 26], [0, 0, 2]]

archetypes:
  guard:
    extends: std.melee
    sight: 14m
    wander: 4m
    leash: 45m
    help: 10m
    attack: { damage: 6 }
    costs: { water: never }
    settings: { flee_below: 0% }
  archer:
    extends: std.ranged
    sight: 20m
    wander: 2m
    abilities:
      shoot: { range: 20m, cooldown: 2s..3s, damage: 5, projectile: arrow }
  villager:
    extends: std.critter
    health: 40
    run: 4m/s
    minion: false
    costs: { ground: 4, road: 1, water: never }
    links: false
    settings: { comfort: 2m }
  duck:
    extends: std.critter
    run: 3m/s
    wander: 4m
    costs: { ground: 5, road: 5, water: 1 }
    links: false
    settings: { comfort: 4m }
  arrow: { projectile: {}, run: 30m/s, box: 0.4m, lifetime: 1s }
  # What players shoot.
  bolt: { projectile: { damage: 15 }, run: 40m/s, box: 0.6m, lifetime: 1s }

spawners:
  - { name: hall_guards, archetype: guard, area: hall, size: 2, spread: 4m }
  - { name: upstairs_guard, archetype: guard, area: upstairs }
  - { name: watch, archetype: guard, route: rounds, size: 2, spread: 3m, formation: column }
  - { name: lookout, archetype: archer, area: [14.5, 5, -24.5] }
  - { name: traders, archetype: villager, route: to_market, groups: 3 }
  - { name: farmers, archetype: villager, area: green, groups: 4 }
  - { name: ducks, archetype: duck, area: pond, size: 4, spread: 4m }
