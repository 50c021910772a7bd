scenarios:
  - name: 1. a mob walking home ignores a bystander
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
      bob: absent
    steps:
      - { at: 0s, walk: ann, to: [300, 200], speed: 4m/s }
      - { at: 9s, teleport: bob, to: [215, 201] }
    expect:
      - { by: 9s, npc: ogre, evading: true, events: { evaded: 1 } }
      - { from: 9s, by: 14s, npc: ogre, distance: { to: bob, is: below 2m } }
      - { throughout: 9s..14.5s, npc: ogre, plays: returning, target: nobody, in_combat: false, attacks: 0 }

  - name: 1b. a mob walking home takes no hit, taunt or stun, and arrives whole
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
      bob: absent
    steps:
      - { at: 0s, walk: ann, to: [300, 200], speed: 4m/s }
      - { at: 1s, hit: ogre, damage: 50%, by: ann }
      - { at: 10s, teleport: bob, to: [225, 205] }
      - { at: 11s, kill: ogre, by: bob }
      - { at: 11s, taunt: ogre, by: bob }
      - { at: 11s, stun: ogre, for: 5s }
    expect:
      - { throughout: 10s..14s, npc: ogre, evading: true, health: 100%, controls: none, threat: { bob: none } }
      - { at: 14s, npc: ogre, events: { refused a command: 3 } }
      - { at: 18s, npc: ogre, evading: false, distance: { to: home, is: at most 1m } }

  - name: 1c. a mob walking home answers no call for help
    npcs:
      stray: { archetype: crier, at: [200, 200] }
      other: { archetype: crier, at: [215, 205] }
    players:
      ann: [202, 200]
      bob: absent
    steps:
      - { at: 1s, walk: ann, to: [240, 200], speed: 3m/s }
      - { at: 12s, spawn: other }
      - { at: 12s, teleport: bob, to: [215, 207] }
    expect:
      - { by: 12s, npc: stray, evading: true }
      - { throughout: 13s..19s, npc: other, target: bob }
      - { from: 13s, by: 18s, npc: stray, evading: true, distance: { to: other, is: below 12m } }
      - { throughout: 13s..18s, npc: stray, in_combat: false, target: nobody }

  - name: 2. hits renew the leash, and the mob resets on time once they stop
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [260, 200], speed: 4m/s }
      - { at: 1s, every: 2s, until: 21s, hit: ogre, damage: 10, by: ann }
    expect:
      - { throughout: 1.2s..26s, npc: ogre, in_combat: true, evading: false }
      - { at: 21s, npc: ogre, distance: { to: home, is: above 55m } }
      - { at: 26s, npc: ogre, health: 89% }
      - { at: 26.3s, npc: ogre, evading: true, health: 100%, events: { evaded: 1, entered combat: 1 } }

  - name: 2b. taunts renew the leash too, and damage from nobody does not
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [250, 200], speed: 4m/s }
      - { at: 1s, every: 3s, until: 13s, taunt: ogre, by: ann }
      - { at: 13s, every: 1s, until: 18s, hit: ogre, damage: 1 }
    expect:
      - { throughout: 1.2s..18s, npc: ogre, in_combat: true }
      - { at: 18.3s, npc: ogre, evading: true }

  - name: 2c. a mob that is hit as it turns for home does not turn back
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [240, 200], speed: 4m/s }
      - { at: 8s, every: 0.1s, until: 12s, hit: ogre, damage: 1, by: ann }
    expect:
      - { throughout: 8s..15s, npc: ogre, evading: true, health: 100% }

  - name: 2d. a mob that is knocked past its leash by the one who fights it fights on
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [198.5, 200]
    steps:
      - { at: 1s, hit: ogre, damage: 10%, by: ann }
      - { at: 2s, knockback: ogre, from: ann, distance: 40m }
    expect:
      - { by: 14s, from: 3s, npc: ogre, attacks: 1, health: 90%, events: { left combat: 0 } }

  - name: 2e. a mob that a door cuts off from home waits outside, and goes home once the door opens
    npcs:
      ogre: { archetype: ogre, at: [266, 400] }
    players:
      ann: [258, 400]
    steps:
      - { at: 0s, walk: ann, to: [225, 400], speed: 4m/s }
      - { at: 6s, shut: west_door }
      - { at: 6s, shut: east_door }
      - { at: 10s, kill: ann }
      - { at: 30s, open: west_door }
    expect:
      - { throughout: 6s..30s, npc: ogre, distance: { to: home, is: above 6m } }
      - { at: 70s, npc: ogre, evading: false, distance: { to: home, is: at most 1m } }

  - name: 3. a mob shot from where no path leads evades on time, and is no free kill
    npcs:
      ogre: { archetype: ogre, at: [178, 400] }
    players:
      ann: [192, 400]
    steps:
      - { at: 1s, every: 1s, until: 40s, hit: ogre, damage: 30%, by: ann }
    expect:
      - { by: 7.5s, npc: ogre, evading: true, health: 100% }
      - { throughout: 0s..41s, npc: ogre, alive: true, attacks: 0 }

  - name: 3b. a mob shot from a ledge above it is no free kill
    npcs:
      lookout: { archetype: lookout, at: [200, 200] }
    players:
      ann: [206, 200]
    steps:
      - { at: 0s, set: ann, values: { height: 6m } }
      - { at: 1s, every: 1s, until: 20s, hit: lookout, damage: 30%, by: ann }
    expect:
      - { by: 7.5s, npc: lookout, evading: true }
      - { throughout: 0s..21s, npc: lookout, alive: true, attacks: 0 }

  - name: 3c. a mob that cannot reach its top threat fights whom it can, and can be killed
    npcs:
      ogre: { archetype: ogre, at: [178, 400] }
    players:
      ann: [192, 400]
      bob: [170, 400]
    steps:
      - { at: 1s, every: 1s, until: 14s, hit: ogre, damage: 5%, by: ann }
      - { at: 1s, hit: ogre, damage: 1, by: bob }
      - { at: 15s, kill: ogre, by: bob }
    expect:
      - { never: 0s..15s, npc: ogre, evading: true }
      - { at: 15s, player: bob, attacks: at least 5 }
      - { at: 16s, npc: ogre, deaths: 1 }

  - name: 3d. a mob shot across a chasm from far back is no free kill on its way to the edge
    npcs:
      ogre: { archetype: ogre, at: [160, 400] }
    players:
      ann: [192, 400]
    steps:
      - { at: 1s, every: 1s, until: 20s, hit: ogre, damage: 30%, by: ann }
    expect:
      - { by: 7.5s, npc: ogre, evading: true }
      - { throughout: 0s..21s, npc: ogre, alive: true }

  - name: 3e. a mob whose victim shuts itself in gives up
    npcs:
      ogre: { archetype: ogre, at: [250, 400] }
    players:
      ann: [264, 400]
    steps:
      - { at: 0s, shut: east_door }
      - { at: 1s, every: 1s, until: 12s, hit: ogre, damage: 1, by: ann }
      - { at: 1s, shut: west_door }
    expect:
      - { by: 8s, npc: ogre, evading: true }
      - { at: 13s, player: ann, attacks: 0 }

  - name: 3f. a mob that is kept stunned across a chasm is no free kill
    npcs:
      ogre: { archetype: ogre, at: [178, 400] }
    players:
      ann: [192, 400]
    steps:
      - { at: 1s, every: 2s, until: 19s, stun: ogre, for: 3s }
      - { at: 1s, every: 1s, until: 20s, hit: ogre, damage: 30%, by: ann }
    expect:
      - { by: 7.5s, npc: ogre, evading: true }
      - { throughout: 0s..21s, npc: ogre, alive: true }

  - name: 3g. nor is one that heavy hits keep staggering, or that would flee
    npcs:
      grunt: { archetype: grunt, at: [176, 400] }
      coward: { archetype: coward, at: [176, 410] }
    players:
      ann: [192, 400]
    steps:
      - { at: 1s, every: 0.8s, until: 20s, hit: grunt, damage: 40%, by: ann }
      - { at: 1s, every: 0.8s, until: 20s, hit: coward, damage: 75%, by: ann }
    expect:
      - { throughout: 0s..21s, npc: grunt, alive: true }
      - { throughout: 0s..21s, npc: coward, alive: true }

  - name: 3h. a caster that can answer across a chasm fights on, and can be killed
    npcs:
      mage: { archetype: mage, at: [160, 400] }
    players:
      ann: [200, 400]
    steps:
      - { at: 1s, every: 1s, until: 10s, hit: mage, damage: 10%, by: ann }
    expect:
      - { at: 11s, npc: mage, deaths: 1, attacks: at least 1, events: { evaded: 0 } }

  - name: 3i. a mob whose victim comes back within reach fights on, and can be killed
    npcs:
      ogre: { archetype: ogre, at: [178, 400] }
    players:
      ann: [192, 400]
    steps:
      - { at: 1s, hit: ogre, damage: 10%, by: ann }
      - { at: 4s, teleport: ann, to: [165, 400] }
      - { at: 5s, kill: ogre, by: ann }
    expect:
      - { at: 6s, npc: ogre, deaths: 1 }

  - name: 3j. a turret, which can chase nobody, can be outranged and killed
    npcs:
      turret: { archetype: turret, at: [200, 200] }
    players:
      ann: [240, 200]
    steps:
      - { at: 1s, every: 1s, until: 20s, hit: turret, damage: 10%, by: ann }
    expect:
      - { at: 21s, npc: turret, deaths: 1 }

  - name: 4. combat ends when the only opponent teleports far off
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 3.5s, hit: ogre, damage: 10%, by: ann }
      - { at: 4s, teleport: ann, to: [490, 10] }
    expect:
      - { at: 4s, npc: ogre, state: attack, in_combat: true }
      - { from: 4s, by: 9s, npc: ogre, in_combat: false, threat: { ann: none }, events: { left combat: 1 } }
      - { throughout: 4.1s..25s, player: ann, attacks: 0 }
      - { at: 25s, npc: ogre, health: 100%, distance: { to: home, is: at most 1m }, events: { left combat: 1 } }

  - name: 4b. combat ends when the only opponent is hidden
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 3s, hit: ogre, damage: 10%, by: ann }
      - { at: 4s, set: ann, values: { hidden: true } }
    expect:
      - { at: 4s, npc: ogre, in_combat: true }
      - { throughout: 4.3s..9s, npc: ogre, in_combat: false, attacks: 0 }
      - { at: 9s, npc: ogre, health: 100% }
