scenarios:
  - name: farmers go to the field by day, and home at night
    npcs:
      folk: { spawner: farm_folk }
    players:
      ann: [224, 270]
    steps:
      - { at: 60s, set: world, values: { hour: 20 } }
    expect:
      - { at: 59s, npc: folk, distance: { to: [246, 308], is: below 9m } }
      - { at: 115s, npc: folk, distance: { to: [242, 280], is: below 8m }, plays: sleep }

  - name: a villager who is hit runs to a guard, and goes back to work
    npcs:
      villager: { archetype: villager, at: [224, 240] }
      guard: { archetype: guard, at: [224, 196] }
    players:
      ann: [226, 240]
    steps:
      - { at: 5s, hit: villager, damage: 5, by: ann }
    expect:
      - { from: 5s, by: 6s, npc: villager, plays: fleeing }
      - { by: 17s, npc: villager, distance: { to: guard, is: below 4m } }
      - { at: 60s, npc: villager, inside: market }

  - name: the watchman walks to the gate at dusk
    npcs:
      watchman: { archetype: watchman, at: [250, 258] }
    players:
      ann: [224, 220]
    steps:
      - { at: 30s, set: world, values: { hour: 19 } }
    expect:
      - { by: 29s, npc: watchman, inside: market }
      - { at: 70s, npc: watchman, inside: north_gate_post, facing: { to: [224, 150], within: 5deg } }
