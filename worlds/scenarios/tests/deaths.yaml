scenarios:
  - name: 19. a mob that a player scratches and a guard kills shows the true shares
    npcs:
      imp: { archetype: escort, at: [200, 200] }
      guard: { archetype: guard, at: [215, 200] }
    players:
      ann: [190, 200]
    steps:
      - { at: 0.5s, hit: imp, damage: 5, by: ann }
    expect:
      - { by: 15s, npc: imp, deaths: 1, death: { killer: guard, shares: { ann: 5, guard: 95 } } }
      - { at: 15s, npc: guard, attacks: 0 }

  - name: 19b. overkill is no share, and nor is damage from before a reset
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: absent
      cat: absent
    steps:
      - { at: 1s, hit: ogre, damage: 900, by: ann }
      - { at: 2s, kill: ann }
      - { at: 8s, teleport: bob, to: [205, 200] }
      - { at: 8s, teleport: cat, to: [205, 202] }
      - { at: 9s, hit: ogre, damage: 800, by: bob }
      - { at: 10s, hit: ogre, damage: 99999, by: cat }
    expect:
      - { at: 11s, npc: ogre, death: { killer: cat, shares: { ann: 0, bob: 800, cat: 200 } } }

  - name: 19c. a pet's kill is its owner's
    npcs:
      imp: { archetype: imp, at: [210, 200] }
      pet: { archetype: pet, at: [198, 200], owner: ann }
    players:
      ann: [200, 200]
    steps:
      - { at: 0s, spawn: pet }
    expect:
      - { by: 10s, npc: imp, death: { killer: ann, shares: { pet: 20, ann: 0 } } }

  - name: 19d. a guard and a mob trade blows that each count once
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
      guard: { archetype: guard, at: [212, 200] }
    expect:
      - { by: 40s, npc: guard, death: { killer: ogre, shares: { ogre: 200 } } }
      - { at: 40s, npc: ogre, events: { landed attack on guard: 20, entered combat: 1, left combat: 1 }, health: 100% }

  - name: 19e. an archer's arrows across the border are its share
    npcs:
      ranger: { archetype: ranger, at: [220, 200] }
      imp: { archetype: escort, at: [200, 200] }
    expect:
      - { by: 30s, npc: imp, death: { killer: ranger, shares: { ranger: 100 } } }

  - name: 19f. a guard lets a mob that evades go, and goes home
    npcs:
      guard: { archetype: guard, at: [245, 200] }
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [300, 215], speed: 4m/s }
    expect:
      - { by: 9s, npc: guard, target: ogre }
      - { by: 9s, npc: ogre, evading: true }
      - { from: 9s, by: 10s, npc: guard, target: nobody }
      - { at: 25s, npc: guard, distance: { to: home, is: at most 1m } }

  - name: 20. a second lethal hit on a mob whose death summons makes one death and one summon
    npcs:
      slime: { archetype: slime, at: [200, 200] }
    players:
      ann: [210, 200]
      bob: [212, 200]
    steps:
      - { at: 2s, kill: slime, by: ann }
      - { at: 2s, kill: slime, by: bob }
      - { at: 2.1s, kill: slime, by: bob }
    expect:
      - { throughout: 2.1s..6s, npc: slime, alive: false, summons: 1 }
      - { at: 6s, npc: slime, deaths: 1, events: { signal split: 1 }, death: { killer: ann } }
      - { from: 2.2s, at: 8s, player: ann, attacks: at least 1 }

  - name: 20b. two lethal hits make one death and one respawn
    npcs:
      grunt: { archetype: grunt, at: [200, 200], respawn: 5s }
    players:
      ann: [210, 200]
      bob: [212, 200]
    steps:
      - { at: 2s, kill: grunt, by: ann }
      - { at: 2s, kill: grunt, by: bob }
      - { at: 3s, heal: grunt, amount: 100% }
    expect:
      - { throughout: 2.1s..7s, npc: grunt, alive: false }
      - { at: 10s, npc: grunt, deaths: 1, health: 100% }

  - name: 20c. a despawned mob does not die, and summons nothing
    npcs:
      slime: { archetype: slime, at: [200, 200] }
    players:
      ann: [210, 200]
    steps:
      - { at: 2s, despawn: slime }
      - { at: 2.1s, kill: slime, by: ann }
    expect:
      - { at: 2s, npc: slime, seen_by: ann, copies: 1 }
      - { at: 3s, npc: slime, seen_by: ann, copies: 0 }
      - { at: 4s, npc: slime, deaths: 0, summons: 0, events: { signal split: 0 } }

  - name: 20d. a mob that dies in mid-cast lands nothing
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [215, 200]
    steps:
      - { at: 1.5s, kill: mage, by: ann }
    expect:
      - { at: 5s, npc: mage, attacks: 0, events: { started fireball: 1, cancelled fireball: 1, left combat: 1 } }

  - name: 36. hits from both sides in one tick count once each
    npcs:
      grunt: { archetype: grunt, at: [200, 200] }
    players:
      ann: [190, 200]
      bob: [210, 200]
    steps:
      - { at: 1s, every: 0.1s, until: 2.9s, hit: grunt, damage: 1, by: ann }
      - { at: 1s, every: 0.1s, until: 2.9s, hit: grunt, damage: 2, by: bob }
    expect:
      - { throughout: 3s..6s, npc: grunt, health: 40% }
