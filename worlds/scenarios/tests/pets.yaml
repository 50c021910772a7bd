scenarios:
  - name: 22. the pet of an owner who teleports across the world appears beside them, once
    npcs:
      pet: { archetype: pet, at: [22, 20], owner: ann }
    players:
      ann: [20, 20]
      bob: [25, 25]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 3s, teleport: ann, to: [480, 300] }
    expect:
      - { throughout: 1s..10s, npc: pet, copies: 1 }
      - { throughout: 4.5s..10s, npc: pet, distance: { to: ann, is: at most 4m } }
      - { throughout: 5s..10s, npc: pet, seen_by: ann, distance: { to: ann, is: at most 4m } }
      - { at: 3s, npc: pet, seen_by: bob, copies: 1 }
      - { throughout: 5s..10s, npc: pet, seen_by: bob, copies: 0 }

  - name: 22b. so it does when the owner goes to and fro, and it leaves its fight behind
    npcs:
      pet: { archetype: pet, at: [22, 20], owner: ann }
      ogre: { archetype: ogre, at: [30, 20] }
    players:
      ann: [20, 20]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 5s, every: 1s, until: 9s, teleport: ann, to: [480, 300] }
      - { at: 5.5s, every: 1s, until: 8.5s, teleport: ann, to: [20, 200] }
    expect:
      - { at: 5s, npc: pet, target: ogre }
      - { throughout: 1s..14s, npc: pet, copies: 1 }
      - { throughout: 11s..14s, npc: pet, in_combat: false, distance: { to: ann, is: at most 4m } }

  - name: 22c. a pet joins an owner to whom no path leads
    npcs:
      pet: { archetype: pet, at: [176, 400], owner: ann }
    players:
      ann: [178, 400]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 2s, teleport: ann, to: [200, 400] }
    expect:
      - { by: 6s, npc: pet, distance: { to: [200, 400], is: at most 4m } }

  - name: 22d. a pet that was told to stay stays, and comes when it is released
    npcs:
      pet: { archetype: pet, at: [22, 20], owner: ann }
    players:
      ann: [20, 20]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 1s, order: pet, do: stay }
      - { at: 2s, teleport: ann, to: [480, 300] }
      - { at: 6s, order: pet, do: release }
    expect:
      - { throughout: 2s..6s, npc: pet, distance: { to: [20, 20], is: at most 5m } }
      - { at: 8s, npc: pet, distance: { to: ann, is: at most 4m }, in_order: [order replaced, order done] }

  - name: 22e. a pet stays where it is while its owner is away, and joins them when they are back
    npcs:
      pet: { archetype: pet, at: [22, 20], owner: ann }
    players:
      ann: [20, 20]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 2s, remove: ann }
      - { at: 8s, teleport: ann, to: [480, 300] }
    expect:
      - { throughout: 1s..12s, npc: pet, copies: 1 }
      - { at: 12s, npc: pet, distance: { to: ann, is: at most 4m } }

  - name: 22f. a pet that has an order to attack and is left behind ends it once
    npcs:
      pet: { archetype: pet, at: [22, 20], owner: ann }
      ogre: { archetype: escort, at: [30, 20] }
    players:
      ann: [20, 20]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 1s, order: pet, do: attack, to: ogre }
      - { at: 4s, teleport: ann, to: [480, 300] }
    expect:
      - { throughout: 6s..15s, npc: pet, distance: { to: ann, is: at most 5m } }
      - { at: 15s, npc: pet, events: { order unreachable: 1, order ended: 1 } }

  - name: a spawned group goes when its time is up
    npcs:
      imps: { archetype: imp, at: [200, 200], size: 2 }
    players:
      ann: [210, 200]
    steps:
      - { at: 1s, spawn: imps, for: 6s }
    expect:
      - { at: 1s, npc: imps, copies: 0 }
      - { at: 7s, npc: imps, copies: 1, attacks: at least 1 }
      - { at: 8s, npc: imps, copies: 0, deaths: 0 }

  - name: an order to go is done once, and one that it replaces ends once
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    steps:
      - { at: 1s, order: ogre, do: go_to, to: [100, 200] }
      - { at: 2s, order: ogre, do: go_to, to: [240, 200] }
    expect:
      - { by: 14s, npc: ogre, distance: { to: [240, 200], is: below 0.5m } }
      - { at: 16s, npc: ogre, in_order: [order replaced, order done], events: { order ended: 2 } }

  - name: an order to go where no path leads ends as unreachable
    npcs:
      ogre: { archetype: ogre, at: [170, 400] }
    steps:
      - { at: 1s, order: ogre, do: go_to, to: [200, 400] }
    expect:
      - { at: 8s, npc: ogre, events: { order unreachable: 1, order ended: 1 } }

  - name: an order to follow ends when the player goes, and one to stay when its time is up
    npcs:
      pet: { archetype: escort, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 1s, order: pet, do: follow, to: ann }
      - { at: 1s, walk: ann, to: [250, 200], speed: 3m/s }
      - { at: 18s, remove: ann }
      - { at: 23s, order: pet, do: stay, for: 3s }
    expect:
      - { at: 18s, npc: pet, distance: { to: ann, is: at most 3.5m } }
      - { throughout: 23.1s..26s, npc: pet, speed: 0m/s }
      - { at: 28s, npc: pet, in_order: [order target_lost, order timed_out], events: { order ended: 2 } }

  - name: an order to attack is done when the victim dies, whoever has more threat
    npcs:
      pet: { archetype: pet, at: [200, 200], owner: ann }
      victim: { archetype: escort, at: [225, 200] }
    players:
      ann: [198, 200]
      bob: [200, 205]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 1s, order: pet, do: attack, to: victim }
      - { at: 2s, threaten: pet, by: bob, amount: 500 }
      - { at: 8s, kill: victim }
    expect:
      - { throughout: 1.5s..8s, npc: pet, target: victim }
      - { at: 8s, npc: victim, health: below 90% }
      - { at: 10s, npc: pet, events: { order done: 1, order ended: 1 } }

  - name: an order ends with the death of the one who has it
    npcs:
      ogre: { archetype: ogre, at: [200, 200], respawn: 2s }
    steps:
      - { at: 1s, order: ogre, do: go_to, to: [260, 200] }
      - { at: 4s, kill: ogre }
    expect:
      - { at: 10s, npc: ogre, distance: { to: home, is: below 1m }, events: { order died: 1, order ended: 1 } }
