# The standard library. It is written like any world file, so any of it can be copied under a new name.

# An NPC attacks its faction's enemies on sight. Any NPC fights back when it is hit.
factions:
  players: {}
  monsters: { enemies: [players] }
  wildlife: { enemies: [players] }
  critters: { enemies: [players] }
  guards: { enemies: [monsters, wildlife] }
  companions: {}

archetypes:
  # Fights hand to hand, on the stock machine.
  std.melee:
    machine: stock
    health: 100
    attack: { range: 2m, every: 1.5s, damage: 10 }

  # Never fights. It grazes, and bolts from noises and from a player who comes close or hurts its group.
  std.critter:
    machine: std.timid
    faction: critters
    health: 10
    walk: 1.5m/s
    run: 6m/s
    sight: 15m
    wander: 10m
    corpse: 10s
    minion: true

  # Shoots from a distance, backs away from a close target, and moves to regain a lost line of fire.
  # It investigates noises.
  std.ranged:
    health: 70
    attack: none
    abilities:
      shoot: { range: 25m, windup: 0.6s, cooldown: 1.5s, damage: 8 }
    tree:
      selector:
        - { when: noise.heard, do: investigate }
        - tree: std.loiter
    combat:
      tree:
        selector:
          - when: target.distance < 6m and not (casting or rooted or self.cornered)
            name: kite
            cooldown: 4s
            do: keep_away
            timeout: 2s
          - { when: target.in_range, do: attack }
          - do: find_line_of_fire

  # Ignores players unless they hit it. It fights monsters and wildlife to the death, and calls other guards.
  std.guard:
    extends: std.melee
    faction: guards
    health: 200
    sight: 20m
    wander: 4m
    help: 25m
    settings: { flee_below: 0% }

  # Follows its owner, and fights anything that attacks it or its owner. It ignores noises.
  std.companion:
    faction: companions
    run: 6m/s
    sight: 20m
    leash: 40m
    wander: 3m
    attack: { every: 1s, damage: 5 }
    tree:
      selector:
        - { do: follow, who: owner, distance: 4m }
        - tree: std.loiter
    combat:
      tree:
        selector:
          - { when: target.in_range, do: attack }
          - do: chase

  # Stays in place until it is provoked, never flees, and is deaf and immune to stuns, roots and knockback.
  std.boss:
    extends: std.melee
    health: 2000
    sight: 15m
    hearing: none
    wander: 0m
    leash: 40m
    alert: 10s
    corpse: 2min
    immune: [stun, root, knockback]
    attack: { range: 3m, every: 2s, damage: 20 }
    settings: { flee_below: 0%, stun_above: 100%, rally_time: 0.1s }

trees:
  std.loiter:
    settings: { idle_time: 2s..5s }
    root:
      sequence:
        - { do: stand, for: idle_time }
        - do: patrol

machines:
  std.timid:
    initial: grazing
    death: dead
    settings:
      graze_time: 3s..9s
      comfort: 8m
    states:
      grazing: { do: stand, for: graze_time, plays: idle }
      roaming: { do: patrol, plays: patrol }
      bolting: { do: flee, plays: fleeing }
      returning: { do: go_home, stance: calm }
      dead: {}
      startled: { do: bolt, plays: fleeing }
    transitions:
      - { from: bolting, to: returning, when: not target, priority: 20 }
      - from: [grazing, roaming, returning, startled]
        to: bolting
        when: target.distance < comfort or (alerted and target)
        priority: 10
      - { from: [grazing, roaming, returning], to: startled, when: noise.heard, priority: 5 }
      - { from: startled, to: grazing, when: done or not noise.heard }
      - { from: grazing, to: roaming, when: done }
      - { from: [roaming, returning], to: grazing, when: done }

  # An archetype's own `tree` or `planner` runs in the `active` state, so a stun always interrupts it.
  std.main:
    initial: active
    death: dead
    settings:
      stun_above: 35%
      stun_time: 1s
    states:
      active: { plays: idle }
      stunned: { do: stand, stance: combat, for: stun_time, combat: false }
      dead: {}
    transitions:
      - { from: [active, stunned], to: stunned, when: hit > stun_above and self.stunnable, priority: 100 }
      - { from: stunned, to: active, when: done }

  # A `tree` or `planner` under `combat` runs in this machine's `active` state.
  std.combat:
    initial: active
    states:
      active: {}
