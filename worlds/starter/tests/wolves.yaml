# `throng test` runs each scenario in this world, emptied of all but the NPCs and players that it places.
scenarios:
  - name: a wolf runs down a player in sight and bites
    npcs:
      wolf: { archetype: wolf, at: [200, 200] }
    players:
      ann: [215, 200]
    expect:
      - { by: 1s, npc: wolf, state: chase, target: ann }
      - { by: 5s, npc: wolf, state: attack, distance: { to: ann, is: at most 2m } }
      - { at: 8s, player: ann, attacks: at least 3 }

  - name: a hit on one wolf brings the whole pack
    npcs:
      pack: { archetype: wolf, at: [200, 200], size: 3 }
    players:
      ann: [235, 200]
    steps:
      - { at: 1s, hit: pack.2, damage: 5, by: ann }
    expect:
      - { throughout: 0s..1s, npc: pack, target: nobody }
      - { by: 2s, npc: pack, target: ann }
      - { by: 15s, npc: pack, state: attack }

  - name: the old wolf flees when it is badly hurt
    npcs:
      grey: { archetype: old_wolf, at: [200, 200] }
    players:
      ann: [210, 200]
    steps:
      - { at: 3s, every: 1s, until: 6s, hit: grey, damage: 20%, by: ann }
    expect:
      - { never: 0s..6s, npc: grey, running: flee }
      - { by: 7s, npc: grey, running: flee, health: 20% }
