scenarios:
  - name: 10. a cast ends when its victim steps behind a pillar, and the caster moves to regain sight
    npcs:
      mage: { archetype: mage, at: [108, 400] }
    players:
      ann: [125, 406]
    steps:
      - { at: 1.5s, teleport: ann, to: [125, 400] }
    expect:
      - { at: 1.5s, npc: mage, casting: fireball }
      - { at: 1.8s, npc: mage, casting: none, sees: { ann: false }, events: { cancelled fireball because out_of_sight: 1 } }
      - { throughout: 0s..4s, player: ann, attacks: 0 }
      - { by: 10s, npc: mage, sees: { ann: true }, distance: { to: home, is: above 2m }, attacks: 1 }

  - name: 10b. a cast ends when a door shuts between
    npcs:
      mage: { archetype: mage, at: [250, 400] }
    players:
      ann: [268, 400]
    steps:
      - { at: 1s, shut: west_door }
    expect:
      - { at: 3s, npc: mage, attacks: 0, events: { cancelled fireball because out_of_sight: 1 } }

  - name: 10c. a cast ends when its victim gets out of range
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [220, 200]
    steps:
      - { at: 0.5s, hit: mage, damage: 1, by: ann }
      - { at: 1.5s, teleport: ann, to: [235, 200] }
    expect:
      - { by: 7s, npc: mage, in_order: [cancelled fireball because out_of_range, started fireball, struck ann] }

  - name: 11. a caster with range 30 that is hit from 41 closes in
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [241, 200]
    steps:
      - { at: 1s, hit: mage, damage: 1, by: ann }
    expect:
      - { by: 5s, npc: mage, casting: fireball, distance: { to: ann, is: 28m..30m } }
      - { at: 14s, npc: mage, attacks: at least 2, distance: { to: ann, is: 28m..30m }, events: { left combat: 0 } }

  - name: 11b. an archer that is hit once from far beyond its sight closes in
    npcs:
      archer: { archetype: archer, at: [200, 200] }
    players:
      ann: [258, 200]
    steps:
      - { at: 1s, hit: archer, damage: 1, by: ann }
    expect:
      - { by: 12s, npc: archer, attacks: 1, events: { left combat: 0 } }

  - name: 11c. a melee mob that is hit once from beyond its sight gets there
    npcs:
      escort: { archetype: escort, at: [200, 200] }
    players:
      ann: [226, 200]
    steps:
      - { at: 1s, hit: escort, damage: 1, by: ann }
    expect:
      - { by: 10s, npc: escort, attacks: 1, events: { left combat: 0 } }

  - name: an interrupted cast has to cool down
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [215, 200]
    steps:
      - { at: 1.5s, interrupt: mage }
    expect:
      - { at: 2s, npc: mage, events: { cancelled fireball because interrupted: 1 } }
      - { throughout: 1.6s..4.5s, npc: mage, casting: none, attacks: 0 }
      - { from: 4.5s, by: 4.8s, npc: mage, casting: fireball }

  - name: a blast that cannot be interrupted hits all in its radius
    npcs:
      stomper: { archetype: stomper, at: [200, 200] }
    players:
      ann: [204, 200]
      bob: [200, 195]
      cat: [192, 200]
    steps:
      - { at: 0.9s, interrupt: stomper }
    expect:
      - { at: 0.9s, npc: stomper, casting: stomp }
      - { at: 3s, npc: stomper, events: { cancelled stomp: 0, struck ann: 1, struck bob: 1, struck cat: 0 } }

  - name: each selector picks its own victim
    npcs:
      picker: { archetype: picker, at: [200, 200] }
    players:
      ann: [210, 200]
      bob: [200, 210]
      cat: [197, 200]
      dan: [200, 175]
      eve: [190, 200]
    steps:
      - { at: 0s, set: eve, values: { health: 20% } }
      - { at: 0.2s, threaten: picker, by: ann, amount: 900 }
      - { at: 0.2s, threaten: picker, by: bob, amount: 800 }
      - { at: 0.2s, threaten: picker, by: cat, amount: 1 }
      - { at: 0.2s, threaten: picker, by: dan, amount: 1 }
      - { at: 0.2s, threaten: picker, by: eve, amount: 1 }
    expect:
      - at: 4s
        npc: picker
        attacks: 5
        in_order: [struck ann with top, struck bob with next, struck cat with near, struck dan with far, struck eve with weak]

  - name: a priest heals the most hurt of its group
    npcs:
      priests: { archetype: priest, at: [200, 200], size: 3 }
    players:
      ann: [208, 200]
    steps:
      - { at: 1s, hit: priests.2, damage: 10%, by: ann }
      - { at: 1s, hit: priests.3, damage: 80%, by: ann }
    expect:
      - { at: 4s, npc: priests, events: { landed mend on priests.3: 1 } }
      - { at: 4s, npc: priests.3, health: 80% }
      - { at: 4s, npc: priests.2, health: 90% }

  - name: a sniper shoots, hides behind a pillar, and comes out to shoot again
    npcs:
      sniper: { archetype: sniper, at: [118, 395] }
    players:
      ann: [138, 400]
    steps:
      - { at: 0.5s, every: 2s, until: 16s, hit: sniper, damage: 1, by: ann }
    expect:
      - { by: 4s, player: ann, attacks: 1 }
      - { throughout: 6s..8.5s, npc: sniper, sees: { ann: false } }
      - { from: 9s, by: 17s, npc: sniper, events: { struck ann with shoot: 1 } }

  - name: an arrow can be dodged
    npcs:
      sniper: { archetype: sniper, at: [200, 200] }
    players:
      ann: [222, 200]
    steps:
      - { at: 1.8s, move: ann, offset: [0, 4] }
    expect:
      - { at: 1.8s, npc: sniper, events: { landed shoot: 1 } }
      - { at: 6s, player: ann, attacks: 0 }

  - name: a player's shot hits the first mob in its way, and no mob behind a wall
    npcs:
      first: { archetype: crier, at: [30, 400] }
      second: { archetype: crier, at: [45, 400] }
      walled: { archetype: crier, at: [55, 410] }
    players:
      ann: [20, 400]
      bob: [40, 410]
    steps:
      - { at: 1s, shoot: bolt, by: ann, to: second, damage: 100 }
      - { at: 1s, shoot: bolt, by: bob, to: walled }
    expect:
      - { at: 2s, npc: first, health: 90%, threat: { ann: 100 } }
      - { at: 3s, npc: second, health: 100% }
      - { at: 3s, npc: walled, health: 100% }

  - name: a player's shot passes their own pet
    npcs:
      pet: { archetype: pet, at: [203, 200], owner: ann }
      imp: { archetype: crier, at: [215, 200] }
    players:
      ann: [200, 200]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 1s, shoot: bolt, by: ann, to: imp }
    expect:
      - { at: 1.8s, npc: pet, health: 100% }
      - { at: 1.8s, npc: imp, health: 98.5% }
