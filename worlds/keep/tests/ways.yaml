# Links, doors and costs.
scenarios:
  - name: a guard climbs the ladder to a player on the tower
    npcs:
      guard: { archetype: guard, at: [14, 0, -12] }
    players:
      ann: [16, 5, -24]
    steps:
      - { at: 0.1s, every: 2s, until: 12s, hit: guard, damage: 1, by: ann }
    expect:
      - { by: 5s, npc: guard, plays: climb }
      - { by: 14s, npc: guard, inside: tower, events: { struck ann: at least 1 } }
      - { never: 0s..14s, finding: any }

  - name: a villager uses no links, and so cannot get up the tower
    npcs:
      villager: { archetype: villager, at: [14, 0, -12] }
    steps:
      - { at: 0s, order: villager, do: go_to, to: [16, 5, -24] }
    expect:
      - { never: 0s..12s, npc: villager, plays: climb }
      - { by: 12s, npc: villager, events: { order unreachable: 1 } }

  - name: a guard jumps down from the bridge, and walks round to get back up
    npcs:
      guard: { archetype: guard, at: [3, 3.5, 17] }
    steps:
      - { at: 0s, order: guard, do: go_to, to: [3.5, 0, 22] }
      - { at: 4s, order: guard, do: go_to, to: [3, 3.5, 17] }
    expect:
      - { by: 2s, npc: guard, plays: jump }
      - { by: 4s, npc: guard, distance: { to: [3.5, 0, 22], is: below 1m } }
      - { never: 4s..20s, npc: guard, plays: jump }
      - { from: 8s, by: 20s, npc: guard, inside: bridge }

  - name: a shut door stops sight and guards until it opens
    npcs:
      guard: { archetype: guard, at: [-10, 0, -19] }
    players:
      ann: absent
    steps:
      - { at: 0s, shut: hall_door }
      - { at: 1s, teleport: ann, to: [-10, 0, -11] }
      - { at: 5s, open: hall_door }
      - { at: 5.5s, hit: guard, damage: 1, by: ann }
    expect:
      - { throughout: 1.5s..5s, npc: guard, sees: { ann: false }, target: nobody }
      - { by: 12s, npc: guard, inside: courtyard, events: { struck ann: at least 1 } }

  - name: a villager keeps to the road under the bridge, where a guard cuts the corner
    npcs:
      villager: { archetype: villager, at: [36, 0, 26] }
      guard: { archetype: guard, at: [36, 0, 25] }
    steps:
      - { at: 0s, order: villager, do: go_to, to: [0, 0, 2] }
      - { at: 0s, order: guard, do: go_to, to: [0, 0, 4] }
    expect:
      - { by: 30s, npc: villager, distance: { to: [1, 0, 25], is: below 4m } }
      - { by: 35s, npc: villager, distance: { to: [0, 0, 17], is: below 2.5m } }
      - { by: 45s, npc: villager, events: { order done: 1 } }
      - { never: 0s..20s, npc: guard, distance: { to: [1, 0, 25], is: below 6m } }
      - { by: 20s, npc: guard, events: { order done: 1 } }

  - name: a duck swims across the pond, and a guard walks round it
    npcs:
      duck: { archetype: duck, at: [-20, 0, 28] }
      guard: { archetype: guard, at: [-22, 0, 28] }
    steps:
      - { at: 0s, order: duck, do: go_to, to: [-20, 0, 40] }
      - { at: 0s, order: guard, do: go_to, to: [-22, 0, 40] }
    expect:
      - { by: 5s, npc: duck, inside: pond }
      - { never: 0s..15s, npc: guard, inside: pond }
      - { by: 15s, npc: guard, events: { order done: 1 } }
