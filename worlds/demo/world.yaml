# A valley of about 1,000 NPCs: a walled village, a wood to its north, meadows and a marsh, and across the river
# ruins, crags and a dungeon. Most run a state machine. Archers run a tree, woodcutters a planner, and wild hounds
# two layers. The wolves, the bosses, the band and the village have files of their own.
# docs/reference/world-files.md lists every key.
version: 1
name: demo
seed: 7
view: 100m
visibility: box
border_margin: 8m
# For the referee.
game: { shot: bolt, pet: hound, day_s: 360, noise_m: 20 }

# Open it in Tiled. Its objects are the areas, routes and doors, and the spawner of the bandits' chief.
map: valley.tmx
cell: 2m
regions: { columns: 4, rows: 4 }
blocked: [layer:walls, layer:water]
walkable: layer:bridges
see_through: layer:water
opaque: layer:foliage

maps:
  # A game server makes an instance of it for each party.
  crypt:
    instanced: true
    cell: 2m
    grid: |
      ###############################
      #######.......#####...........#
      #######.......#####..##...##..#
      #.....#..~~~..#####..##...##..#
      #........~~~..................#
      #........~~~..................#
      #.....#..~~~..#####..##...##..#
      #######.......#####..##...##..#
      #######.......#####...........#
      #########..#############..#####
      #########..#############..#####
      ######........######..........#
      ######..%%................~~..#
      ######..%%................~~..#
      ######........######..........#
      ###############################
    doors:
      tomb_door: { from: [32, 8], to: [34, 12], open: true }
      vault_door: { from: [48, 18], to: [52, 20] }
    areas:
      start: { from: [3, 7], to: [10, 13] }
      ossuary: { from: [13, 23], to: [27, 29] }
      tomb: { from: [40, 3], to: [59, 17] }
    spawners:
      - { archetype: bandit, area: ossuary, size: 3, spread: 4m, respawn: never }
      - { archetype: bandit_chief, area: tomb, respawn: never }

machines:
  # Never fights. It watches a player in sight, and bolts from one who comes close or hurts the herd.
  timid:
    initial: grazing
    death: dead
    settings:
      graze_time: 3s..9s
      comfort: 14m
    states:
      grazing: { do: stand, for: graze_time, plays: idle }
      roaming: { do: patrol, plays: patrol }
      watching: { do: stand }
      bolting: { do: flee, plays: fleeing }
      startled: { do: bolt, plays: fleeing }
      returning: { do: go_home }
      dead: {}
    transitions:
      - { from: bolting, to: returning, when: leashed or not target, priority: 30 }
      - from: [grazing, roaming, watching, startled]
        to: bolting
        when: target.distance < comfort or (alerted and target)
        priority: 20
      - { from: [grazing, roaming, watching], to: startled, when: noise.heard, priority: 15 }
      - { from: startled, to: grazing, when: done }
      - { from: [grazing, roaming], to: watching, when: target.visible, priority: 10 }
      - { from: watching, to: grazing, when: not target.visible }
      - { from: grazing, to: roaming, when: done }
      - { from: [roaming, returning], to: grazing, when: done }

# The referee writes the hour.
facts:
  hour: 12

trees:
  loiter:
    settings: { rest: 3s..8s }
    root:
      sequence:
        - do: patrol
        - { do: stand, for: rest }
        - { do: stand, for: 2s, chance: 25%, plays: look_round }

planners:
  # Fells three logs and carries them home, unless it is night or there is trouble.
  woodcutting:
    hold: 1s
    goals:
      be_safe: { want: not threatened, priority: 10 }
      deliver: { want: delivered, when: world.hour >= 6 and world.hour < 20 }
    actions:
      run_off: { do: flee, gives: not threatened, plays: fleeing }
      find_tree: { do: patrol, needs: not at_tree, set: { at_tree: true }, plays: patrol }
      chop: { do: stand, for: 3s..5s, needs: at_tree and logs < 3, add: { logs: 1 }, set: { at_tree: false } }
      carry: { do: patrol, needs: logs >= 3, set: { logs: 0, delivered: true } }

archetypes:
  deer: { machine: timid, faction: critters, health: 40, walk: 1.5m/s, run: 7m/s, wander: 25m, leash: 90m }
  rabbit:
    faction: critters
    machine: timid
    health: 10
    run: 6m/s
    sight: 12m
    wander: 10m
    corpse: 10s
    minion: true
    settings: { graze_time: 1s..4s, comfort: 7m }

  # Minds its own business until someone comes close, and then never gives way.
  boar:
    faction: critters
    health: 120
    walk: 1m/s
    run: 5.5m/s
    sight: 6m
    leash: 40m
    alert: 10s
    attack: { every: 2s, damage: 9 }
    settings: { flee_below: 0% }

  bandit:
    health: 80
    sight: 22m
    wander: 8m
    attack: { damage: 6 }
    settings: { idle_time: 4s..10s }
  bandit_chief:
    health: 400
    run: 3.5m/s
    wander: 6m
    attack: { range: 3m, every: 2.5s, damage: 20 }
    settings: { flee_below: 0% }

  # It kites: it backs off from a player who closes in, and takes cover while it is hurt.
  archer:
    extends: std.ranged
    health: 50
    sight: 22m
    wander: 8m
    abilities:
      shoot: { range: [3m, 18m], cooldown: 2s..3s, damage: 6, projectile: arrow }
    combat:
      tree:
        selector:
          - { when: target.distance < 5m until 9m, do: keep_away, distance: 9m, cooldown: 5s, timeout: 3s }
          - { do: { use: shoot } }
          - { when: health < 50% and not shoot.ready, do: take_cover, distance: 6m }
          - do: find_line_of_fire
  arrow: { projectile: {}, run: 30m/s, box: 0.4m, lifetime: 1s }
  # What players shoot.
  bolt: { projectile: { damage: 15 }, run: 40m/s, box: 0.6m, lifetime: 1s }

  # A planner, inside a state.
  woodcutter:
    faction: critters
    health: 70
    sight: 10m
    variables:
      logs: { initial: 0, public: true }
      at_tree: false
      delivered: false
      threatened: false
    sensors:
      threatened: { when: alerted and target, every: 0.5s }
    machine:
      initial: working
      death: dead
      states:
        working: { planner: woodcutting, plays: idle }
        resting: { for: 10s..20s, set: { delivered: false }, plays: idle }
        dead: {}
      transitions:
        - { from: working, to: resting, when: delivered }
        - { from: resting, to: working, when: done or threatened }

  # Two layers. Main keeps it by its owner or its leader. Combat bites, and has a say in where it stands.
  wild_hound:
    faction: wildlife
    health: 45
    run: 6m/s
    sight: 15m
    attack: { range: 3m, every: 1s, damage: 3 }
    tree:
      selector:
        - { do: follow, who: owner, distance: 5m }
        - { do: follow, who: leader, distance: 8m, pace: walk }
        - tree: loiter
          with: { rest: 5s..12s }
    combat:
      machine:
        initial: quiet
        states:
          quiet: { do: wait }
          harrying: { do: strike, plays: attack, spots: [{ from: target, at_least: 1m, prefer: near, weight: 4 }] }
          charging: { do: chase, for: 1.5s, plays: chase }
        transitions:
          - { from: quiet, to: harrying, when: target }
          - { from: harrying, to: charging, when: alerted and not leashed and not target.in_range and chance 50%/s }
          - { from: charging, to: harrying, when: done or target.in_range }
          - { from: [harrying, charging], to: quiet, when: not target for 1s, priority: 10 }

  # The referee gives each player one.
  hound: { extends: std.companion, health: 60 }

  guard: { extends: std.guard, attack: { damage: 12 } }
  # With no sight, it reacts only when it is hit.
  trader:
    { faction: critters, walk: 3m/s, run: 5m/s, sight: 0m, always_awake: true, settings: { flee_below: 80% } }

spawners:
  - { archetype: deer, area: west_meadow, groups: 18, size: 7, spread: 20m }
  - { archetype: deer, area: south_meadow, groups: 12, size: 7, spread: 20m }
  - { archetype: deer, area: green, groups: 4, size: 5, spread: 12m }
  - { archetype: rabbit, area: { from: [4, 4], to: [280, 476] }, groups: 170, respawn: 15s..30s }
  - { archetype: rabbit, area: green, groups: 24, respawn: 15s..30s }
  - { archetype: boar, area: marsh, groups: 14, size: 3, spread: 12m }
  - { archetype: boar, area: green, groups: 8 }
  - { name: hill_camps, archetype: bandit, area: east_hills, groups: 9, size: 7, spread: 14m, respawn: 1min }
  - { name: ruin_camps, archetype: bandit, area: ruins, groups: 5, size: 8, spread: 14m, respawn: 1min }
  - { name: jailers, archetype: bandit, area: dungeon, groups: 9, size: 3, spread: 6m, respawn: 1min }
  - { name: raiders, archetype: bandit, route: raiders_trail, groups: 6, size: 5, spread: 6m }
  - { archetype: guard, route: town_wall, groups: 8, size: 3, spread: 4m, formation: wedge }
  - { name: caravans, archetype: trader, route: trade_road, groups: 12, size: 6, spread: 10m, formation: column }
  - { archetype: archer, area: ruins, groups: 8, size: 2, spread: 10m, respawn: 1min }
  - { archetype: woodcutter, area: green, groups: 6 }
  - { archetype: woodcutter, area: west_meadow, groups: 10 }
  - { archetype: wild_hound, area: south_meadow, groups: 6, size: 3, spread: 8m }
