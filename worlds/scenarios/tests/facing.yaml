scenarios:
  - name: a standing NPC faces its heading, a walker its way, and a fighter its target
    npcs: { ogre: { archetype: ogre, at: [200, 200], heading: [0, -1] } }
    players: { ann: [230, 200] }
    steps:
      - { at: 1s, teleport: ann, to: [210, 200] }
      - { at: 6s, teleport: ann, to: [208, 202] }
      - { at: 8s, kill: ann }
    expect:
      - { at: 1s, npc: ogre, seen_by: ann, facing: { to: [200, 100], within: 2deg }, target: nobody }
      - { at: 2.5s, npc: ogre, seen_by: ann, facing: { to: ann, within: 2deg }, target: ann }
      - { at: 7s, npc: ogre, seen_by: ann, facing: { to: ann, within: 12deg } }
      - { at: 25s, npc: ogre, facing: { to: [200, 100], within: 3deg } }

  - name: a slow turner cannot strike behind itself until it has turned
    npcs: { golem: { archetype: golem, at: [200, 200], heading: [1, 0] } }
    players: { ann: [198.2, 200] }
    expect:
      - { never: 0s..2s, npc: golem, facing: { to: ann, within: 80deg } }
      - { at: 3s, player: ann, attacks: 0 }
      - { by: 5s, player: ann, attacks: 1 }

  - name: a knockback does not turn its victim round
    npcs: { dummy: { archetype: dummy, at: [200, 200], heading: [-1, 0] } }
    steps:
      - { at: 1s, knockback: dummy, distance: 5m, from: [190, 200] }
    players: { ann: [150, 200] }
    expect:
      - { throughout: 0.5s..3s, npc: dummy, seen_by: ann, facing: { to: ann, within: 3deg } }

  - name: the action face follows a player who circles the NPC
    npcs: { gawker: { archetype: gawker, at: [200, 200] } }
    players: { ann: [190, 190] }
    steps:
      - { at: 1s, walk: ann, to: [210, 190], speed: 3m/s }
    expect:
      - { throughout: 1s..10s, npc: gawker, facing: { to: ann, within: 15deg }, speed: 0m/s }

  - name: a caster faces the victim of its cast, and then its target again
    npcs: { hexer: { archetype: hexer, at: [200, 200] } }
    players: { ann: [205, 200], bob: [190, 200] }
    steps:
      - { at: 0.5s, hit: hexer, damage: 1, by: bob }
      - { at: 0.5s, hit: hexer, damage: 50, by: ann }
    expect:
      - { at: 2.9s, npc: hexer, target: ann, casting: hex, facing: { to: bob, within: 12deg } }
      - { at: 4.5s, npc: hexer, facing: { to: ann, within: 12deg } }

  - name: chasers wait under a perched player without turning round and round
    npcs: { pack: { archetype: ogre, at: [200, 200], size: 5, spread: 3m } }
    players: { ann: [208, 200] }
    steps:
      - { at: 0.5s, set: ann, values: { height: 6m } }
    expect:
      - { never: 0s..15s, finding: wrong_facing }

  - name: attackers that step aside do not strike backwards
    npcs: { pack: { archetype: ogre, at: [200, 200], size: 8, spread: 0m } }
    players: { ann: [201.5, 200] }
    expect:
      - { never: 0s..15s, finding: wrong_facing }
      - { by: 15s, player: ann, attacks: at least 20 }
