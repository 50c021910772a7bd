scenarios:
  - name: guards that wait their turn in a corridor do not stay on one spot
    regions: world
    npcs:
      guards: { archetype: guard, at: [24, 10.19, -2.1], size: 16 }
    players:
      ann: [35, 10.19, -5.2]
    steps:
      - { at: 0s, hit: guards, damage: 1, by: ann }
    expect:
      - { never: 0s..20s, finding: stacked }
