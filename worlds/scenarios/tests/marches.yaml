scenarios:
  - name: one march takes a horde through a door, and it spreads over the hall and stays
    npcs: { horde: { archetype: escort, area: { from: [225, 360], to: [250, 375] }, groups: 20 } }
    players: { ann: [240, 340] }
    steps:
      - { at: 1s, march: horde, to: { from: [266, 391], to: [284, 409] } }
    expect:
      - { by: 35s, npc: horde, events: { order done: 1 } }
      - { throughout: 35s..45s, npc: horde, distance: { to: [275, 400], is: below 17m } }
      - { at: 45s, npc: horde, share: at least 80%, distance: { to: nearest, is: at least 0.8m } }

  - name: a march waits at a sealed hall, and goes on when a door opens
    npcs: { horde: { archetype: escort, area: { from: [230, 390], to: [245, 410] }, groups: 6 } }
    players: { ann: [240, 370] }
    steps:
      - { at: 0s, shut: west_door }
      - { at: 0s, shut: east_door }
      - { at: 1s, march: horde, to: { from: [266, 391], to: [284, 409] } }
      - { at: 16s, open: west_door }
    expect:
      - { throughout: 13s..16s, npc: horde, speed: 0m/s, plays: idle, events: { order ended: 0 }, distance: { to: [260, 400], is: below 18m } }
      - { by: 35s, npc: horde, events: { order done: 1 } }

  - name: marchers turn on a shooter off their way, far beyond their leash, and then go on
    npcs: { pack: { archetype: escort, at: [100, 200], size: 3 } }
    players: { ann: [160, 206] }
    steps:
      - { at: 1s, march: pack, to: { from: [220, 195], to: [230, 205] }, fight: true }
      - { at: 16s, hit: pack.1, damage: 5, by: ann }
      - { at: 24s, kill: ann }
    expect:
      - { by: 24s, player: ann, attacks: at least 3 }
      - { by: 50s, npc: pack, distance: { to: [225, 200], is: below 8m }, events: { evaded: 0 } }

  - name: a march after a player finds a player whom nobody has seen
    npcs: { pack: { archetype: grunt, at: [230, 360], size: 2 } }
    players: { ann: [275, 400] }
    steps:
      - { at: 1s, march: pack, to: ann, fight: true }
    expect:
      - { by: 30s, player: ann, attacks: at least 2 }
