# An obstacle on a level has heights, and so stands on one floor.
scenarios:
  - name: a barricade in the hall hides a player there, and nobody upstairs
    npcs:
      below: { archetype: guard, at: [-10, 0, -18] }
      above: { archetype: guard, at: [-10, 4, -18] }
    players:
      ann: absent
      bob: absent
    steps:
      - { at: 0s, order: below, do: stay }
      - { at: 0s, order: above, do: stay }
      - { at: 0s, place: barricade, area: { from: [-8, 0, -21], to: [-7.5, 0, -15] } }
      - { at: 1s, teleport: ann, to: [-5, 0, -18] }
      - { at: 1s, teleport: bob, to: [-5, 4, -18] }
      - { at: 3s, remove: barricade }
    expect:
      - { at: 2s, npc: below, sees: { ann: false } }
      - { at: 2s, npc: above, sees: { bob: true } }
      - { at: 4s, npc: below, sees: { ann: true } }
