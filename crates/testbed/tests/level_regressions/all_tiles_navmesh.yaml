scenarios:
  - name: a guard gets past an archer that shoots from narrow stairs
    regions: world
    npcs:
      archer: { archetype: archer, at: [39.81, 3.5, 5], spread: 0m }
      guard: { archetype: guard, at: [40.3, 5.5, 8.5], spread: 0m }
    players:
      ann: [43, 1.2, -0.6]
    steps:
      - { at: 0s, hit: guard, damage: 1, by: ann }
      - { at: 0s, hit: archer, damage: 1, by: ann }
    expect:
      - { by: 8s, npc: guard, attacks: at least 1 }
