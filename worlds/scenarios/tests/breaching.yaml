scenarios:
  - name: a breacher walks past a strong wall to the weak one, strikes it and goes on
    npcs: { sapper: { archetype: sapper, at: [180, 200] } }
    players: { ann: [180, 230] }
    steps:
      - { at: 0s, place: west, area: { from: [194, 194], to: [195, 206] }, health: 2000 }
      - { at: 0s, place: east, area: { from: [205, 194], to: [206, 206] }, health: 2000 }
      - { at: 0s, place: north, area: { from: [195, 205], to: [205, 206] }, health: 2000 }
      - { at: 0s, place: south, area: { from: [195, 194], to: [205, 195] }, health: 100 }
      - { at: 2s, order: sapper, do: go_to, to: [200, 200] }
    expect:
      - { throughout: 8s..11s, npc: sapper, plays: attack, speed: 0m/s }
      - { by: 18s, npc: sapper, in_order: [broke south, order done] }
      - { at: 18s, obstacle: south, stands: false, hits: 5, falls: 1 }
      - { at: 18s, obstacle: west, hits: 0 }

  - name: a breacher goes after a player in a sealed pen, and does not evade meanwhile
    npcs: { sapper: { archetype: sapper, at: [184, 200] } }
    players: { ann: absent }
    steps:
      - { at: 0s, place: west, area: { from: [194, 194], to: [195, 206] }, health: 200, blocks_sight: false }
      - { at: 0s, place: east, area: { from: [205, 194], to: [206, 206] } }
      - { at: 0s, place: north, area: { from: [195, 205], to: [205, 206] } }
      - { at: 0s, place: south, area: { from: [195, 194], to: [205, 195] } }
      - { at: 2s, teleport: ann, to: [198.5, 200] }
    expect:
      - { by: 24s, player: ann, attacks: 1 }
      - { at: 24s, npc: sapper, events: { evaded: 0, hit west: 10 } }

  - name: a marching horde shares out the wall, and all get in
    npcs: { horde: { archetype: sapper, area: { from: [170, 197], to: [176, 203] }, groups: 10 } }
    players: { ann: [180, 240] }
    steps:
      - { at: 0s, place: west, area: { from: [194, 194], to: [195, 206] }, health: 1000 }
      - { at: 0s, place: east, area: { from: [205, 194], to: [206, 206] } }
      - { at: 0s, place: north, area: { from: [195, 205], to: [205, 206] } }
      - { at: 0s, place: south, area: { from: [195, 194], to: [205, 195] } }
      - { at: 2s, march: horde, to: { from: [196, 196], to: [204, 204] }, fight: true }
    expect:
      - { at: 13s, npc: horde, share: at least 80%, plays: attack, distance: { to: nearest, is: at least 0.7m } }
      - { by: 30s, npc: horde, events: { order done: 1 } }
      - { at: 30s, obstacle: west, falls: 1 }

  - name: a walker goes round a wall that is placed across its way
    npcs: { grunt: { archetype: ogre, at: [170, 200] } }
    players: { ann: [180, 240] }
    steps:
      - { at: 1s, order: grunt, do: go_to, to: [220, 200] }
      - { at: 3s, place: fence, area: { from: [200, 185], to: [201, 215] } }
    expect:
      - { never: 0s..20s, npc: grunt, distance: { to: [200.5, 200], is: below 5m } }
      - { by: 20s, npc: grunt, events: { order done: 1 } }
