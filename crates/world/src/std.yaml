# The standard library. It is written like any world file, so any of it can be copied under a new name.
archetypes:
  # Fights hand to hand, on the stock machine.
  std.melee:
    machine: stock
    health: 100
    attack: { range: 2m, every: 1.5s, damage: 10 }

  # Never fights. It grazes, and bolts from a player who comes close or hurts its group.
  std.critter:
    machine: std.timid
    health: 10
    walk: 1.5m/s
    run: 6m/s
    sight: 15m
    wander: 10m
    corpse: 10s
    minion: true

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
      returning: { do: go_home }
      dead: {}
    transitions:
      - { from: bolting, to: returning, when: leashed or not target, priority: 20 }
      - { from: [grazing, roaming], to: bolting, when: target.distance < comfort or (alerted and target), priority: 10 }
      - { from: grazing, to: roaming, when: done }
      - { from: [roaming, returning], to: grazing, when: done }

  # An archetype's own `tree` or `planner` runs in `active`, so a stun interrupts it whatever it says.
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
      - { from: [active, stunned], to: stunned, when: hit > stun_above, priority: 100 }
      - { from: stunned, to: active, when: done }

  # The same, for a `tree` or `planner` under `combat`.
  std.combat:
    initial: active
    states:
      active: {}
