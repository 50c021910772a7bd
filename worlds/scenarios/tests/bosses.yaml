scenarios:
  - name: 17. one hit of 95% begins both phases, once each, in order
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [220, 200]
    steps:
      - { at: 1s, hit: warlord, damage: 95%, by: ann }
    expect:
      - at: 6s
        npc: warlord
        phase: desperate
        summons: 2
        in_order: [entered combat, signal horn, phase angry, signal gates, phase desperate, signal fire]
        events: { phase angry: 1, phase desperate: 1, signal gates: 1, signal fire: 1 }

  - name: 17b. a phase latches, whatever health does
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, every: 2s, until: 5s, hit: warlord, damage: 40%, by: ann }
      - { at: 2s, every: 2s, until: 6s, heal: warlord, amount: 40% }
    expect:
      - { throughout: 1.1s..8s, npc: warlord, phase: angry, summons: 2 }
      - { at: 8s, npc: warlord, health: 100%, events: { phase angry: 1, struck with cleave: 0 } }

  - name: 17c. a phase that is reached by skipping another brings its abilities
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, hit: warlord, damage: 70%, by: ann }
    expect:
      - { by: 4s, npc: warlord, events: { struck with cleave: 1 } }

  - name: 17d. a killing blow begins no phase, and leaves no adds
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, hit: warlord, damage: 40%, by: ann }
      - { at: 3s, kill: warlord, by: ann }
    expect:
      - { at: 3s, npc: warlord, summons: 2 }
      - { at: 4s, npc: warlord, deaths: 1, summons: 0, events: { phase desperate: 0 } }

  - name: 18. when all players die the adds go, and the boss is back in its first phase
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [210, 200]
      bob: [210, 204]
    steps:
      - { at: 1s, hit: warlord, damage: 40%, by: ann }
      - { at: 1s, hit: warlord, damage: 40%, by: bob }
      - { at: 4s, kill: ann }
      - { at: 6s, kill: bob }
      - { at: 15s, revive: ann }
      - { at: 16s, hit: warlord, damage: 40%, by: ann }
    expect:
      - { at: 6s, npc: warlord, summons: 2, phase: desperate }
      - { throughout: 10s..15s, npc: warlord, summons: 0, phase: proud, health: 100%, in_combat: false }
      - { at: 15s, npc: warlord, distance: { to: home, is: at most 1m }, events: { signal calm: 1 } }
      - { at: 17s, npc: warlord, summons: 2, phase: angry, events: { phase angry: 2, signal horn: 2 } }

  - name: 18b. so it is when the boss is dragged past its leash
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [210, 200]
    steps:
      - { at: 0s, walk: ann, to: [300, 200], speed: 4m/s }
      - { at: 1s, hit: warlord, damage: 80%, by: ann }
    expect:
      - { at: 5s, npc: warlord, summons: 2 }
      - { by: 12s, npc: warlord, evading: true, summons: 0, phase: proud, health: 100% }
      - { at: 30s, npc: warlord, summons: 0, events: { signal calm: 1 } }

  - name: 18c. a player who is raised at once finds the boss as it was
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, hit: warlord, damage: 40%, by: ann }
      - { at: 4s, kill: ann }
      - { at: 5s, revive: ann }
    expect:
      - { throughout: 2s..12s, npc: warlord, summons: 2, phase: angry, health: 60% }

  - name: 18d. adds with a shorter leash do not reset their boss
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [210, 200]
    steps:
      - { at: 0s, walk: ann, to: [236, 200], speed: 3m/s }
      - { at: 1s, hit: warlord, damage: 40%, by: ann }
    expect:
      - { throughout: 2s..25s, npc: warlord, in_combat: true, phase: angry }

  - name: timers run in combat, summons keep to their limit, and a reset restores what they wrote
    npcs:
      keeper: { archetype: timekeeper, at: [200, 200] }
    players:
      ann: absent
    steps:
      - { at: 5s, teleport: ann, to: [202, 200] }
      - { at: 16.5s, kill: ann }
    expect:
      - { at: 7s, npc: keeper, summons: 0, variables: { tolls: 0 }, events: { signal enrage: 0 } }
      - { at: 16.5s, npc: keeper, summons: 3, variables: { tolls: 5 }, events: { signal enrage: 1 } }
      - { at: 21s, npc: keeper, summons: 0, variables: { tolls: 0 } }

  - name: a handler runs once when an ally dies
    npcs:
      pair: { archetype: mourner, at: [200, 200], size: 2 }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, hit: pair.1, damage: 70%, by: ann }
      - { at: 2s, kill: pair.2, by: ann }
    expect:
      - { at: 4s, npc: pair.1, health: 80%, events: { signal wail: 1 } }
