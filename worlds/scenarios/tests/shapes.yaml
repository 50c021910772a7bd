scenarios:
  - name: a cone hits whoever is inside when it lands, and not the victim who stepped out
    npcs: { swinger: { archetype: swinger, at: [200, 200] } }
    players: { ann: [204, 200], bob: [204, 210], cat: [195, 200] }
    steps:
      - { at: 0.5s, teleport: ann, to: [200, 205] }
      - { at: 0.5s, teleport: bob, to: [205, 202] }
    expect:
      - { by: 0.5s, npc: swinger, casting: cleave, telegraphs: { cone: 1 } }
      - { at: 2s, npc: swinger, telegraphs: 0, events: { landed cleave: 1, cancelled cleave: 0, struck bob: 1, struck ann: 0, struck cat: 0 } }

  - name: a shape lands even if its victim has left the world
    npcs: { swinger: { archetype: swinger, at: [200, 200] } }
    players: { ann: [204, 200], bob: absent }
    steps:
      - { at: 0.5s, remove: ann }
      - { at: 0.7s, teleport: bob, to: [203, 200] }
    expect:
      - { at: 2s, npc: swinger, events: { landed cleave: 1, struck bob: 1 } }

  - name: a line is as long as the range and as wide as it says
    npcs: { lancer: { archetype: lancer, at: [200, 200] } }
    players: { ann: [203, 200], bob: [210, 201.2], cat: [206, 202], dan: [212, 200] }
    expect:
      - { at: 2s, npc: lancer, events: { struck ann: 1, struck bob: 1, struck cat: 0, struck dan: 0 } }

  - name: a shape does not hit through a wall
    npcs: { lancer: { archetype: lancer, at: [44, 400] } }
    players: { ann: [47, 400], bob: [52, 400] }
    expect:
      - { at: 2s, npc: lancer, events: { struck ann: 1, struck bob: 0 } }

  - name: a cone hits enemy NPCs, and spares allies and bystanders
    npcs:
      sweeper: { archetype: sweeper, at: [200, 200] }
      near: { archetype: dummy, at: [203, 200] }
      far: { archetype: dummy, at: [205, 202] }
      ally: { archetype: skunk, at: [204, 198] }
    players: { ann: [204, 200] }
    expect:
      - { at: 3s, npc: near, health: 97% }
      - { at: 3s, npc: far, health: 97% }
      - { at: 3s, npc: ally, health: 100% }
      - { at: 3s, player: ann, attacks: 0 }

  - name: a pool stays where the victim stood, ticks, and ends
    npcs: { bomber: { archetype: bomber, at: [200, 200] } }
    players: { ann: [210, 200], bob: [212, 200], cat: absent }
    steps:
      - { at: 0.5s, teleport: ann, to: [210, 206] }
      - { at: 2.5s, teleport: cat, to: [210, 198] }
      - { at: 2.5s, stun: bomber, for: 2s }
    expect:
      - { at: 3s, npc: bomber, seen_by: cat, telegraphs: { circle: 1 } }
      - { at: 7s, npc: bomber, telegraphs: 0, events: { struck ann: 0, struck bob: 4, struck cat: 2 } }

  - name: a pool outlasts a push, and goes with its caster
    npcs: { bomber: { archetype: bomber, at: [200, 200] } }
    players: { ann: [210, 200] }
    steps:
      - { at: 1.5s, push: { bomber: { health: 900 } } }
      - { at: 3.6s, kill: bomber, by: ann }
    expect:
      - { at: 3.5s, npc: bomber, telegraphs: 1 }
      - { at: 4s, npc: bomber, seen_by: ann, telegraphs: 0 }
      - { at: 7s, player: ann, attacks: 3 }

  - name: a charge runs its line, and hits each player once as it passes
    npcs: { bull: { archetype: bull, at: [200, 200] } }
    players: { ann: [206, 200], bob: [214, 200.5], cat: [210, 200] }
    steps:
      - { at: 0.6s, teleport: cat, to: [210, 203] }
    expect:
      - { throughout: 0.4s..0.9s, npc: bull, speed: 0m/s, telegraphs: { line: 1 } }
      - { by: 2s, npc: bull, in_order: [struck ann with rush] }
      - { by: 2.6s, npc: bull, distance: { to: [216, 200], is: below 0.5m }, in_order: [struck ann with rush, struck bob with rush, landed rush] }
      - { at: 3s, npc: bull, events: { struck ann with rush: 1, struck bob with rush: 1, struck cat: 0 } }

  - name: a charge stops at a wall
    npcs: { bull: { archetype: bull, at: [40, 400] } }
    players: { ann: [46, 400], bob: [52, 400] }
    expect:
      - { by: 2.5s, npc: bull, distance: { to: [49.5, 400], is: below 0.5m }, events: { landed rush: 1 } }
      - { at: 3s, player: bob, attacks: 0 }

  - name: a stun stops a charge where it is
    npcs: { bull: { archetype: bull, at: [200, 200] } }
    players: { ann: [214, 200] }
    steps:
      - { at: 1.4s, stun: bull, for: 2s }
    expect:
      - { at: 3s, npc: bull, telegraphs: 0, distance: { to: ann, is: 4m..13m }, events: { cancelled rush: 1, struck ann: 0 } }

  - name: a leap lands in its circle, which the victim has time to leave
    npcs: { panther: { archetype: panther, at: [200, 200] } }
    players: { ann: [215, 200], bob: [216, 201] }
    steps:
      - { at: 1.2s, teleport: ann, to: [215, 206] }
    expect:
      - { by: 2.5s, npc: panther, distance: { to: [215, 200], is: below 1.2m }, events: { landed pounce: 1 } }
      - { at: 2.5s, npc: panther, events: { struck ann with pounce: 0, struck bob with pounce: 1 } }

  - name: a leap crosses the corner of a pit, and a stun does not drop the leaper in it
    npcs: { panther: { archetype: panther, at: [177, 388] } }
    players: { ann: [189, 377] }
    steps:
      - { at: 1.4s, stun: panther, for: 1s }
    expect:
      - { by: 1s, npc: panther, casting: pounce }
      - { by: 6s, npc: panther, events: { struck ann with attack: 1 } }

  - name: nothing leaps to an island that it could not leave
    npcs: { panther: { archetype: panther, at: [178, 400] } }
    players: { ann: [192, 400] }
    steps:
      - { at: 0.5s, hit: panther, damage: 1, by: ann }
    expect:
      - { at: 4s, npc: panther, events: { started pounce: 0 } }

  - name: a projectile that leads its target hits a runner, and one that does not misses
    npcs:
      marksman: { archetype: marksman, at: [200, 200] }
      novice: { archetype: novice, at: [200, 100] }
    players: { ann: [215, 190], bob: [215, 90] }
    steps:
      - { at: 0s, walk: ann, to: [215, 230] }
      - { at: 0s, walk: bob, to: [215, 130] }
    expect:
      - { at: 5s, player: ann, attacks: 1 }
      - { at: 5s, player: bob, attacks: 0 }
      - { at: 5s, npc: novice, events: { landed snipe: 1 } }
