# Each scenario closes some of the fort's gaps as a player would, and sends a small horde at the yard.
scenarios:
  - name: zombies queue at a narrow gap and leave the strong wall beside it alone
    npcs:
      horde: { archetype: zombie, area: { from: [56, 38], to: [72, 44] }, groups: 16 }
    steps:
      - { at: 0s, set: world, values: { hour: 22 } }
      - { at: 0s, place: wall, area: { from: [60, 52], to: [66, 54] }, health: 800 }
      - { at: 1s, march: horde, to: yard }
    expect:
      - { never: 3s..20s, npc: horde, distance: { to: nearest, is: below 0.8m } }
      - { by: 30s, npc: horde, inside: yard }
      - { at: 20s, obstacle: wall, hits: none }

  - name: a sealed fort is broken into at its one fence
    npcs:
      horde: { archetype: zombie, area: { from: [56, 38], to: [72, 44] }, groups: 8 }
    steps:
      - { at: 0s, set: world, values: { hour: 22 } }
      - { at: 0s, place: north, area: { from: [60, 52], to: [68, 54] }, health: 800 }
      - { at: 0s, place: south, area: { from: [58, 74], to: [70, 76] }, health: 800 }
      - { at: 0s, place: west, area: { from: [50, 62], to: [52, 68] }, health: 800 }
      - { at: 0s, place: fence, area: { from: [76, 60], to: [78, 66] }, health: 200, blocks_sight: false }
      - { at: 1s, march: horde, to: yard }
    expect:
      - { by: 25s, obstacle: fence, stands: false, hits: 20, falls: 1 }
      - { at: 25s, obstacle: north, health: 100% }
      - { by: 35s, npc: horde, inside: yard }

  - name: a wave marches on the yard and attacks the player there
    npcs:
      horde: { spawner: horde, groups: 10 }
    players:
      ann: [64, 64]
    steps:
      - { at: 0s, set: world, values: { hour: 22 } }
      - { at: 1s, wave: horde, groups: 10 }
    expect:
      - { by: 30s, player: ann, attacks: at least 5 }

  - name: the sun kills what is left of the horde
    npcs:
      brute: { archetype: brute, at: [30, 30] }
    steps:
      - { at: 0s, set: world, values: { hour: 5 } }
      - { at: 3s, set: world, values: { hour: 6 } }
    expect:
      - { at: 3s, npc: brute, alive: true }
      - { by: 10s, npc: brute, alive: false }
