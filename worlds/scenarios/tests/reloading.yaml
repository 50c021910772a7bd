scenarios:
  - name: 26. living NPCs adopt a changed archetype, and keep their share of health, threat and cooldowns
    npcs:
      brute: { archetype: brute, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, hit: brute, damage: 300, by: ann }
      - { at: 1s, hit: brute, damage: 100, by: bob }
      - { at: 6s, push: { brute: { health: 5000, attack: { every: 0.5s } } } }
      - { at: 11s, hit: brute, damage: 500, by: ann }
    expect:
      - { at: 6s, npc: brute, events: { struck with smash: 1 } }
      - { throughout: 2s..11s, npc: brute, health: 60%, target: ann, threat: { ann: 300, bob: 100 } }
      - { from: 7s, at: 11s, npc: brute, events: { struck with attack: at least 8 } }
      - { at: 12s, npc: brute, health: 50% }
      - { throughout: 6s..24s, npc: brute, events: { struck with smash: 0, left combat: 0 } }
      - { from: 24s, by: 25.5s, npc: brute, events: { struck with smash: 1 } }

  - name: 26b. a boss keeps its phase and its adds, and enters no phase again
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, hit: warlord, damage: 40%, by: ann }
      - at: 3s
        push:
          warlord:
            phases:
              - { name: proud, use: [] }
              - { name: vexed, below: 90%, enter: { signal: fire } }
              - { name: angry, below: 70%, enter: [{ signal: gates }, { summon: imp, count: 2 }] }
    expect:
      - { throughout: 2s..6s, npc: warlord, phase: angry, summons: 2 }
      - { at: 6s, npc: warlord, events: { phase angry: 1, signal gates: 1, signal fire: 0 } }

  - name: 26c. a running mob takes up its new speed, and a stunned one stays stunned
    npcs:
      runner: { archetype: coward, at: [200, 200] }
      dazed: { archetype: coward, at: [200, 210] }
    players:
      ann: [240, 200]
    steps:
      - { at: 0.5s, every: 2s, until: 6s, hit: runner, damage: 1, by: ann }
      - { at: 0.5s, every: 2s, until: 6s, hit: dazed, damage: 1, by: ann }
      - { at: 2s, stun: dazed, for: 4s }
      - { at: 3s, push: { coward: { run: 2m/s } } }
    expect:
      - { throughout: 3.5s..6s, npc: runner, seen_by: ann, speed: 2m/s }
      - { throughout: 2.1s..6s, npc: dazed, controls: stun, speed: 0m/s }

  - name: 26d. a reload that shortens the leash takes effect
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [214, 200]
    steps:
      - { at: 6s, push: { ogre: { leash: 5m } } }
    expect:
      - { from: 6s, by: 7s, npc: ogre, evading: true }

  - name: 27. a reload that reorders abilities changes no cast and no cooldown
    npcs:
      duellist: { archetype: duellist, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - at: 3.2s
        push:
          duellist:
            abilities:
              feint: { range: 10m, windup: 2s, first: 2s, cooldown: 30s, damage: 1 }
              lunge: { range: 10m, cooldown: 10s, damage: 5 }
    expect:
      - { throughout: 3s..4s, npc: duellist, casting: feint }
      - { at: 10s, npc: duellist, events: { struck with lunge: 1, struck with feint: 1, started feint: 1 } }
      - { at: 12s, npc: duellist, events: { struck with lunge: 2, struck with feint: 1 } }

  - name: 27b. a cast of an ability that a reload takes away lands nothing, and the mob fights on
    npcs:
      duellist: { archetype: duellist, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 3.2s, push: { duellist: { abilities: { lunge: { range: 10m, cooldown: 10s, damage: 5 } } } } }
    expect:
      - { at: 3.2s, npc: duellist, casting: feint }
      - { at: 12s, npc: duellist, events: { struck with lunge: 2, struck with feint: 0 } }
