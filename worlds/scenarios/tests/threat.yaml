scenarios:
  - name: 5. two tanks who taunt in turn ten times leave the top threat as it was
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: ann, amount: 1000 }
      - { at: 1s, every: 2s, until: 9s, taunt: ogre, by: bob }
      - { at: 2s, every: 2s, until: 10s, taunt: ogre, by: ann }
    expect:
      - { throughout: 1.1s..12s, npc: ogre, threat: { ann: 1000, bob: 1000 } }
      - { throughout: 9.1s..10s, npc: ogre, target: bob }
      - { throughout: 10.1s..15s, npc: ogre, target: ann }

  - name: 5b. a taunt holds against any threat, and only for its time
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 1s, taunt: ogre, by: ann, for: 3s }
      - { at: 2s, hit: ogre, damage: 1, threat: 5000, by: bob }
    expect:
      - { throughout: 1.1s..4s, npc: ogre, target: ann }
      - { at: 4.2s, npc: ogre, target: bob, threat: { bob: 5000 } }

  - name: 5c. a taunt ends with the death of the taunter
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: bob, amount: 100 }
      - { at: 1s, taunt: ogre, by: ann, for: 20s }
      - { at: 2s, kill: ann }
    expect:
      - { at: 2s, npc: ogre, target: ann }
      - { at: 2.3s, npc: ogre, target: bob }

  - name: 6. a rival takes the mob at 1,101 threat against 1,000, and not at 1,050
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      tank: [205, 200]
      rival: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: tank, amount: 1000 }
      - { at: 2s, threaten: ogre, by: rival, amount: 1050 }
      - { at: 4s, threaten: ogre, by: rival, amount: 50 }
      - { at: 5s, threaten: ogre, by: rival, amount: 1 }
    expect:
      - { throughout: 0.6s..5s, npc: ogre, target: tank }
      - { throughout: 5.1s..9s, npc: ogre, target: rival, threat: { tank: 1000, rival: 1101 } }

  - name: 6b. a tank who sheds threat loses the mob, and threat stops at 0
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      tank: [205, 200]
      rival: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: tank, amount: 1000 }
      - { at: 1s, threaten: ogre, by: rival, amount: 100 }
      - { at: 3s, threaten: ogre, by: tank, amount: -5000 }
    expect:
      - { at: 3s, npc: ogre, target: tank }
      - { at: 3.1s, npc: ogre, target: rival, threat: { tank: 0 } }

  - name: 6c. healing threat is shared among the mobs that fight the healed, and no others
    npcs:
      pair: { archetype: ogre, at: [200, 200], size: 2 }
      idler: { archetype: ogre, at: [200, 240] }
    players:
      tank: [205, 200]
      healer: [180, 200]
    steps:
      - { at: 1s, hit: pair, damage: 20, by: tank }
      - { at: 3s, assist: tank, by: healer, amount: 400 }
    expect:
      - { at: 3s, npc: pair, target: tank }
      - { at: 3.5s, npc: pair, target: healer, threat: { healer: 100 } }
      - { at: 5s, npc: idler, in_combat: false, threat: { healer: none } }

  - name: 7. a call for help passes through no wall and to no other floor
    npcs:
      caller: { archetype: crier, at: [47, 400] }
      beside: { archetype: crier, at: [47, 409] }
      walled: { archetype: crier, at: [54, 400] }
      above: { archetype: crier, at: [47, 393], floor: 5m }
    players:
      ann: [42, 400]
    steps:
      - { at: 1s, every: 2s, until: 7s, hit: caller, damage: 1, by: ann }
    expect:
      - { by: 2.5s, npc: beside, target: ann, in_combat: true }
      - { never: 0s..8s, npc: walled, in_combat: true }
      - { never: 0s..8s, npc: above, in_combat: true }

  - name: 7b. a call for help is not passed on, and no other faction answers it
    npcs:
      caller: { archetype: crier, at: [200, 200] }
      near: { archetype: crier, at: [210, 200] }
      far: { archetype: crier, at: [219, 200] }
      stranger: { archetype: heron, at: [200, 208] }
    players:
      ann: [194, 200]
    steps:
      - { at: 1s, hit: caller, damage: 1, by: ann }
    expect:
      - { by: 2.5s, npc: near, target: ann }
      - { never: 0s..6s, npc: far, in_combat: true }
      - { never: 0s..6s, npc: stranger, in_combat: true }

  - name: 7c. a call for help passes a door only while it is open
    npcs:
      caller: { archetype: crier, at: [256, 400] }
      inside: { archetype: crier, at: [265, 400] }
    players:
      ann: absent
    steps:
      - { at: 0s, shut: west_door }
      - { at: 1s, teleport: ann, to: [254.5, 400] }
      - { at: 5s, open: west_door }
    expect:
      - { throughout: 2s..5s, npc: caller, in_combat: true, sees: { inside: false } }
      - { never: 0s..5s, npc: inside, in_combat: true }
      - { by: 7s, npc: inside, target: ann }

  - name: 7d. a fleeing mob brings those whom it passes
    npcs:
      runaway: { archetype: runaway, at: [200, 200] }
      friend: { archetype: crier, at: [180, 200] }
    players:
      ann: [203, 200]
    steps:
      - { at: 1s, hit: runaway, damage: 80%, by: ann }
    expect:
      - { by: 6s, npc: friend, target: ann }
      - { by: 14s, npc: friend, attacks: 1 }

  - name: 8. when the target dies, attacks stop and its threat goes
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 1s, threaten: ogre, by: ann, amount: 500 }
      - { at: 4s, kill: ann }
      - { at: 10s, revive: ann }
    expect:
      - { at: 4s, player: ann, attacks: at least 1 }
      - { throughout: 4.2s..10s, npc: ogre, attacks: 0, target: nobody, threat: { ann: none } }
      - { from: 10s, by: 15s, npc: ogre, attacks: 1, threat: { ann: 0 } }

  - name: 8b. when the target dies, the next on the list is fought with no reset
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, hit: ogre, damage: 200, by: ann }
      - { at: 1s, hit: ogre, damage: 100, by: bob }
      - { at: 3s, kill: ann }
    expect:
      - { throughout: 3.2s..10s, npc: ogre, target: bob, health: 70%, events: { left combat: 0, struck ann: 0 } }

  - name: 8c. a cast ends when its victim dies
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [215, 200]
    steps:
      - { at: 1.5s, kill: ann }
    expect:
      - { at: 1.5s, npc: mage, casting: fireball }
      - { at: 5s, npc: mage, attacks: 0, events: { cancelled fireball because target_lost: 1, landed fireball: 0 } }

  - name: 8d. a blast goes off though the target dies
    npcs:
      stomper: { archetype: stomper, at: [200, 200] }
    players:
      ann: [203, 200]
      bob: [200, 195]
    steps:
      - { at: 0.8s, kill: ann }
    expect:
      - { at: 3s, npc: stomper, events: { struck ann: 0, struck bob: 1 } }

  - name: 8e. a mob whose only opponent on the list dies turns on a bystander with no reset
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [203, 200]
      bob: [192, 200]
    steps:
      - { at: 1s, hit: ogre, damage: 10%, by: ann }
      - { at: 3s, kill: ann }
    expect:
      - { at: 9s, npc: ogre, target: bob, health: 90% }

  - name: 9. a player who disconnects and returns inherits no threat
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: ann, amount: 1000 }
      - { at: 1s, threaten: ogre, by: bob, amount: 10 }
      - { at: 3s, remove: ann }
      - { at: 5s, teleport: ann, to: [205, 200] }
    expect:
      - { at: 3s, npc: ogre, target: ann }
      - { throughout: 4.5s..10s, npc: ogre, target: bob, threat: { ann: none }, events: { struck ann: 0 } }

  - name: 9b. nor does one who is back within a tick
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
      bob: [195, 200]
    steps:
      - { at: 0.5s, threaten: ogre, by: ann, amount: 1000 }
      - { at: 1s, threaten: ogre, by: bob, amount: 10 }
      - { at: 3s, remove: ann }
      - { at: 3s, teleport: ann, to: [205, 200] }
    expect:
      - { throughout: 3.5s..8s, npc: ogre, target: bob, threat: { ann: none } }
