scenarios:
  - name: a modifier changes a walker's speed at once, and for its duration
    npcs: { walker: { archetype: dummy, at: [100, 200] } }
    players: { ann: [120, 220] }
    steps:
      - { at: 0.5s, order: walker, do: go_to, to: [190, 200] }
      - { at: 2s, apply: walker, modifier: hasted }
      - { at: 3s, apply: walker, modifier: mired }
    expect:
      - { at: 2.5s, npc: walker, speed: 8m/s }
      - { at: 2.8s, npc: walker, seen_by: ann, modifiers: { hasted: 1 } }
      - { at: 4s, npc: walker, speed: 6m/s }
      - { at: 4s, npc: walker, seen_by: ann, modifiers: { mired: none } }
      - { at: 6s, npc: walker, speed: 3m/s, modifiers: { hasted: none, mired: 1 } }

  - name: damage over time ticks for its duration, and is credited to its source
    npcs: { victim: { archetype: dummy, at: [200, 200] } }
    players: { ann: [210, 200] }
    steps:
      - { at: 1s, apply: victim, modifier: burning, by: ann }
      - { at: 6s, apply: victim, modifier: burning, by: ann, strength: 10000% }
    expect:
      - { at: 5.5s, npc: victim, health: 97%, modifiers: { burning: none }, threat: { ann: 30 } }
      - { at: 8s, npc: victim, death: { killer: ann } }

  - name: stacks stop at their limit, and renewing one does not delay its damage
    npcs: { victim: { archetype: dummy, at: [200, 200] } }
    players: { ann: [210, 200] }
    steps:
      - { at: 1s, every: 0.2s, until: 5s, apply: victim, modifier: burning, by: ann }
    expect:
      - { throughout: 2s..7s, npc: victim, modifiers: { burning: 3 } }
      - { at: 5s, npc: victim, health: 90%..91% }

  - name: each source has its own stack, and removes only its own
    npcs: { victim: { archetype: dummy, at: [200, 200] } }
    players: { ann: [210, 200], bob: [210, 202] }
    steps:
      - { at: 1s, every: 0.2s, until: 2s, apply: victim, modifier: bleeding, by: ann }
      - { at: 1s, apply: victim, modifier: bleeding, by: bob }
      - { at: 3s, remove: victim, modifier: bleeding, by: ann }
    expect:
      - { at: 2.5s, npc: victim, modifiers: { bleeding: 2 } }
      - { at: 3.5s, npc: victim, modifiers: { bleeding: 1 } }

  - name: healing over time wakes only a hurt NPC
    npcs: { victim: { archetype: dummy, at: [200, 200] } }
    players: { ann: [210, 200] }
    steps:
      - { at: 0.5s, apply: victim, modifier: mending }
      - { at: 6s, hit: victim, damage: 20% }
    expect:
      - { at: 6.5s, npc: victim, health: 80% }
      - { at: 10.5s, npc: victim, health: 100% }

  - name: damage taken scales a game server's hit
    npcs: { victim: { archetype: dummy, at: [200, 200] } }
    players: { ann: [210, 200] }
    steps:
      - { at: 0.5s, apply: victim, modifier: brittle }
      - { at: 1s, hit: victim, damage: 100, by: ann }
    expect:
      - { at: 2s, npc: victim, health: 80% }

  - name: an invulnerable NPC refuses damage, and a health floor holds until it is removed
    npcs:
      oracle: { archetype: oracle, at: [200, 200] }
      victim: { archetype: dummy, at: [210, 200] }
    players: { ann: [205, 200] }
    steps:
      - { at: 0.5s, apply: victim, modifier: shielded }
      - { at: 0.5s, apply: victim, modifier: unbowed }
      - { at: 1s, kill: oracle, by: ann }
      - { at: 1s, kill: victim, by: ann }
      - { at: 2s, remove: victim, modifier: shielded }
      - { at: 3s, kill: victim, by: ann }
      - { at: 4s, remove: victim, modifier: unbowed }
      - { at: 5s, kill: victim, by: ann }
    expect:
      - { at: 2s, npc: oracle, health: 100%, events: { refused a command: 1 } }
      - { at: 2s, npc: victim, health: 100% }
      - { at: 4s, npc: victim, health: 10% }
      - { at: 6s, npc: victim, alive: false }

  - name: a guard leaves an invulnerable enemy alone
    npcs:
      oracle: { archetype: oracle, at: [200, 200] }
      guard: { archetype: guard, at: [205, 200] }
    players: { ann: [150, 200] }
    expect:
      - { never: 0s..4s, npc: guard, in_combat: true }

  - name: a revived NPC gets up where it fell, and can die again
    npcs: { grunt: { archetype: ogre, at: [200, 200] } }
    players: { ann: [212, 200] }
    steps:
      - { at: 5s, kill: grunt, by: ann }
      - { at: 6s, teleport: ann, to: [250, 200] }
      - { at: 7s, revive: grunt, health: 50% }
      - { at: 8s, revive: grunt }
      - { at: 9s, kill: grunt, by: ann }
    expect:
      - { at: 7.3s, npc: grunt, alive: true, health: 50%, distance: { to: [210, 200], is: below 2m } }
      - { at: 8.5s, npc: grunt, health: 50%, events: { refused a command: 1 } }
      - { at: 11s, npc: grunt, deaths: 2 }

  - name: an ability applies a modifier to its victim, and an ally's ability removes it
    npcs:
      arsonist: { archetype: arsonist, at: [200, 200] }
      pair: { members: [{ archetype: dummy }, { archetype: chaplain }], at: [212, 200], formation: column, spread: 8m, heading: [-1, 0] }
    players: { ann: [150, 200] }
    expect:
      - { by: 4s, npc: pair.2, events: { landed cure on pair.1: 1 } }
      - { at: 6s, npc: pair.2, events: { landed cure: 1 } }
      - { at: 6s, npc: pair.1, health: above 98.5% }

  - name: a phase's modifier changes damage and cooldowns, and a reset removes it
    npcs: { berserker: { archetype: berserker, at: [200, 200] } }
    players: { ann: [202, 200] }
    steps:
      - { at: 3s, hit: berserker, damage: 60%, by: ann }
      - { at: 3s, apply: berserker, modifier: mired }
      - { at: 10s, kill: ann }
    expect:
      - { from: 5s, at: 9s, player: ann, attacks: 4, damage: 60 }
      - { at: 15s, npc: berserker, health: 100%, modifiers: { mighty: none, mired: 1 } }

  - name: night lengthens sight for as long as it lasts
    npcs: { owl: { archetype: owl, at: [200, 200] } }
    players: { ann: [220, 200] }
    steps:
      - { at: 3s, set: world, values: { night: true } }
      - { at: 6s, remove: owl, modifier: keen }
      - { at: 8s, set: world, values: { night: false } }
    expect:
      - { never: 0s..3s, npc: owl, target: ann }
      - { by: 4.5s, npc: owl, target: ann }
      - { at: 7s, npc: owl, modifiers: { keen: 1 } }
      - { at: 9s, npc: owl, modifiers: { keen: none } }

  - name: an aura reaches allies or enemies in its radius, and ends when they leave or its holder dies
    npcs:
      ensign: { archetype: ensign, at: [200, 200] }
      near: { archetype: dummy, at: [206, 200] }
      leaver: { archetype: dummy, at: [200, 194] }
      far: { archetype: dummy, at: [212, 200] }
      skunk: { archetype: skunk, at: [206, 203] }
    players: { ann: [180, 200] }
    steps:
      - { at: 5s, order: leaver, do: go_to, to: [200, 150] }
      - { at: 9s, kill: ensign }
    expect:
      - { throughout: 2s..9s, npc: near, modifiers: { inspired: 1, mired: 1 } }
      - { throughout: 2s..5s, npc: leaver, modifiers: { inspired: 1, mired: none } }
      - { at: 4s, npc: far, modifiers: { inspired: none } }
      - { at: 4s, npc: skunk, modifiers: { inspired: none, mired: none } }
      - { at: 8.5s, npc: leaver, modifiers: { inspired: none } }
      - { at: 12s, npc: near, modifiers: { inspired: none, mired: 1 } }

  - name: immunity to slows covers any modifier's loss of speed
    npcs: { walker: { archetype: sure_foot, at: [100, 200] } }
    players: { ann: [120, 240] }
    steps:
      - { at: 0.5s, order: walker, do: go_to, to: [190, 200] }
      - { at: 1s, apply: walker, modifier: mired }
    expect:
      - { throughout: 1s..4s, npc: walker, speed: 4m/s }
