scenarios:
  - name: 12. a rooted mob that would flee stays put, on the client too, and flees when the root ends
    npcs:
      coward: { archetype: coward, at: [200, 200] }
    players:
      ann: [212, 200]
    steps:
      - { at: 1.5s, root: coward, for: 4s }
      - { at: 2s, hit: coward, damage: 80%, by: ann }
    expect:
      - { at: 1.5s, npc: coward, seen_by: ann, speed: 4m/s }
      - { throughout: 1.6s..5.5s, npc: coward, controls: root, speed: 0m/s, distance: { to: ann, is: 5m..9m } }
      - { throughout: 1.8s..5.5s, npc: coward, seen_by: ann, speed: 0m/s, distance: { to: coward, is: below 0.1m } }
      - { at: 5.7s, npc: coward, state: fleeing, controls: none, speed: 4m/s }
      - { at: 7.5s, npc: coward, seen_by: ann, distance: { to: ann, is: above 13m } }

  - name: 12b. a rooted mob strikes whoever is in range
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [201.5, 200]
    steps:
      - { at: 1s, root: ogre, for: 6s }
      - { at: 5s, move: ann, offset: [5, 0] }
    expect:
      - { from: 1.1s, at: 5s, player: ann, attacks: at least 2 }
      - { throughout: 5.2s..7s, npc: ogre, speed: 0m/s, attacks: 0 }
      - { from: 7s, by: 9s, player: ann, attacks: 1 }

  - name: 12c. a mob that is rooted out of reach for long does not take its victim for unreachable
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [212, 200]
    steps:
      - { at: 1s, root: ogre, for: 12s }
      - { at: 1s, every: 2s, until: 9s, hit: ogre, damage: 10%, by: ann }
      - { at: 11s, kill: ogre, by: ann }
    expect:
      - { at: 12s, npc: ogre, deaths: 1, events: { evaded: 0 } }

  - name: 12d. a rooted patrol leader holds its place and then walks on
    npcs:
      escort: { archetype: escort, route: road }
    steps:
      - { at: 8s, root: escort, for: 4s }
    expect:
      - { at: 8s, npc: escort, speed: 2m/s }
      - { throughout: 8.1s..12s, npc: escort, speed: 0m/s }
      - { throughout: 12.5s..16s, npc: escort, speed: 2m/s }

  - name: 12e. a root stops a fleeing mob, and a stun a mob under orders, and both go on after
    npcs:
      coward: { archetype: coward, at: [200, 200] }
      runner: { archetype: escort, at: [200, 240] }
    players:
      ann: [203, 200]
    steps:
      - { at: 1s, hit: coward, damage: 80%, by: ann }
      - { at: 1s, order: runner, do: go_to, to: [225, 240] }
      - { at: 2s, root: coward, for: 2s }
      - { at: 2s, stun: runner, for: 2s }
    expect:
      - { throughout: 2.1s..4s, npc: coward, speed: 0m/s }
      - { throughout: 2.1s..4s, npc: runner, speed: 0m/s }
      - { at: 4.3s, npc: coward, speed: 4m/s }
      - { by: 12s, npc: runner, distance: { to: [225, 240], is: below 0.5m }, events: { order done: 1 } }

  - name: 12f. a mob walks round an ally that is rooted in its way
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 2, spread: 6m, formation: column }
    players:
      ann: [214, 200]
    steps:
      - { at: 0s, root: pack.1, for: 30s }
      - { at: 0.5s, hit: pack.1, damage: 1, by: ann }
    expect:
      - { by: 7s, npc: pack.2, attacks: 1 }

  - name: 13. an ability that falls due during a stun waits for its end
    npcs:
      brute: { archetype: brute, at: [200, 200] }
    players:
      ann: [201.5, 200]
    steps:
      - { at: 3s, stun: brute, for: 4s }
    expect:
      - { at: 3s, npc: brute, events: { struck with attack: at least 2, struck with smash: 0 } }
      - { throughout: 3.2s..7s, npc: brute, attacks: 0, controls: stun, plays: stunned }
      - { from: 7s, at: 7.4s, npc: brute, events: { struck with smash: 1 } }
      - { from: 7s, at: 7.9s, npc: brute, events: { struck with attack: at most 1 } }

  - name: 13b. a stun ends a cast, and a shorter stun does not cut a longer one short
    npcs:
      mage: { archetype: mage, at: [200, 200] }
    players:
      ann: [215, 200]
    steps:
      - { at: 1.5s, stun: mage, for: 5s }
      - { at: 2s, stun: mage, for: 1s }
    expect:
      - { throughout: 1.6s..6.5s, npc: mage, controls: stun, casting: none, attacks: 0 }
      - { by: 7s, npc: mage, in_order: [cancelled fireball because interrupted, started fireball] }

  - name: 13c. a silenced mob keeps to its plain attack
    npcs:
      brute: { archetype: brute, at: [200, 200] }
    players:
      ann: [201.5, 200]
    steps:
      - { at: 3s, silence: brute, for: 4s }
    expect:
      - { from: 3.1s, at: 7s, npc: brute, events: { struck with attack: at least 3, struck with smash: 0 } }
      - { from: 7s, by: 7.5s, npc: brute, events: { struck with smash: 1 } }

  - name: 13d. a boss is immune to stuns
    npcs:
      warlord: { archetype: warlord, at: [200, 200] }
    players:
      ann: [202, 200]
    steps:
      - { at: 1s, stun: warlord, for: 5s }
    expect:
      - { throughout: 0s..4s, npc: warlord, controls: none }
      - { from: 1s, at: 4s, npc: warlord, attacks: at least 1, events: { refused a command: 1 } }

  - name: 13e. a stun that another NPC lays holds as a player's does
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
      bouncer: { archetype: bouncer, at: [206, 200] }
    expect:
      - { by: 3s, npc: ogre, controls: stun }
      - { throughout: 2s..3.5s, npc: ogre, controls: stun, events: { landed attack: 0 } }
      - { from: 3.5s, by: 6s, npc: ogre, events: { landed attack on bouncer: 1 } }

  - name: 13f. a stun and a slow that are lifted end at once
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [214, 200]
    steps:
      - { at: 1s, stun: ogre, for: 1min }
      - { at: 1s, slow: ogre, amount: 50%, for: 1min }
      - { at: 2s, stun: ogre, for: 0s }
      - { at: 3s, slow: ogre, amount: 0%, for: 0s }
    expect:
      - { at: 2.3s, npc: ogre, controls: slow, speed: 2m/s }
      - { at: 3.3s, npc: ogre, controls: none, speed: 4m/s }

  - name: 13g. a stunned mob does not hurt by touch
    npcs:
      thorn: { archetype: thorn, at: [200, 200] }
    players:
      ann: [200.5, 200]
    steps:
      - { at: 2.5s, stun: thorn, for: 3s }
    expect:
      - { at: 2.5s, npc: thorn, events: { struck ann with touch: at least 2 } }
      - { throughout: 2.7s..5.5s, npc: thorn, attacks: 0 }

  - name: 13h. a stun runs its time on a mob that has no opponent
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    steps:
      - { at: 1s, stun: ogre, for: 10s }
      - { at: 1s, hit: ogre, damage: 10% }
    expect:
      - { throughout: 1.1s..11s, npc: ogre, controls: stun }

  - name: a slow begins and ends on a moving mob, on the client too
    npcs:
      ogre: { archetype: coward, at: [200, 200] }
    players:
      ann: [228, 200]
    steps:
      - { at: 0.5s, every: 2s, until: 6s, hit: ogre, damage: 1, by: ann }
      - { at: 2s, slow: ogre, amount: 50%, for: 3s }
      - { at: 3s, slow: ogre, amount: 25%, for: 1s }
    expect:
      - { throughout: 2.3s..5s, npc: ogre, seen_by: ann, speed: 2m/s, distance: { to: ogre, is: below 0.3m } }
      - { throughout: 5.4s..7s, npc: ogre, seen_by: ann, speed: 4m/s, distance: { to: ogre, is: below 0.3m } }

  - name: a slow on a wanderer's walk does not speed it up when it ends
    npcs:
      escort: { archetype: escort, route: road }
    steps:
      - { at: 7s, slow: escort, amount: 75%, for: 3s }
    expect:
      - { throughout: 7.2s..10s, npc: escort, speed: at most 1m/s }
      - { throughout: 20s..22s, npc: escort, speed: 2m/s }

  - name: a knockback throws a mob its full distance, and it comes back
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [198.5, 200]
    steps:
      - { at: 2s, knockback: ogre, from: ann, distance: 6m }
    expect:
      - { from: 2s, by: 2.5s, npc: ogre, distance: { to: ann, is: 7m..7.6m } }
      - { from: 2.5s, by: 5s, player: ann, attacks: 1 }

  - name: a knockback stops at a wall, and at the edge of a chasm
    npcs:
      walled: { archetype: ogre, at: [47, 400] }
      brink: { archetype: ogre, at: [177, 400] }
    steps:
      - { at: 1s, knockback: walled, from: [40, 400], distance: 10m }
      - { at: 1s, knockback: brink, from: [170, 400], distance: 20m }
    expect:
      - { by: 1.5s, npc: walled, distance: { to: [49.5, 400], is: below 0.4m } }
      - { by: 1.5s, npc: brink, distance: { to: [179.5, 400], is: below 0.4m } }
      - { throughout: 0s..3s, npc: walled, distance: { to: home, is: below 3m } }
      - { throughout: 0s..3s, npc: brink, distance: { to: home, is: below 3m } }
