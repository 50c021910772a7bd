scenarios:
  - name: a stunned guard is not killed by a player who was reachable a moment ago
    regions: world
    npcs:
      guard_8: { spawner: guard@rounds }
      hound_10: { archetype: hound, at: [-7.9, 1.8, 5.6], owner: ann }
    players:
      ann: [-7.9, 1.8, 5.6]
      cat: [18, 1.8, 0.4]
    steps:
      - { at: 0s, spawn: hound_10 }
      - { at: 1s, teleport: cat, to: [-26.5, 1.8, -7.3] }
      - { at: 2.2s, teleport: ann, to: [37.3, 5.8, 0.7] }
      - { at: 3.2s, teleport: ann, to: [-9.5, 1.8, 10.7] }
      - { at: 5.4s, teleport: cat, to: [46.7, 2, 14.6] }
      - { at: 5.9s, teleport: cat, to: [21.7, 1.8, 3.6] }
      - { at: 6.4s, hit: guard_8.1, damage: 40%, by: cat }
      - { at: 6.9s, hit: guard_8.1, damage: 40%, by: cat }
      - { at: 8.4s, hit: guard_8.1, damage: 40%, by: cat }
    expect:
      - { never: 0s..14s, finding: safe_spot, archetype: guard }

  - name: a hound gets past another fight on narrow stairs
    regions: world
    npcs:
      archer_1: { spawner: 'archer@-3,14,1' }
      guard_3: { spawner: 'guard@10,13,-11' }
      hound_10: { archetype: hound, at: [-16.1, 1.9, 28.8], owner: ann }
      hound_11: { archetype: hound, at: [10.4, 1.8, -21.8], owner: bob }
    players:
      ann: [-16.1, 1.9, 28.8]
      bob: [10.4, 1.8, -21.8]
      cat: [11.4, 1.8, 5.9]
    steps:
      - { at: 0s, spawn: hound_10 }
      - { at: 0s, spawn: hound_11 }
      - { at: 0.5s, teleport: ann, to: [-4.7, 1.8, -18.5] }
      - { at: 0.9s, travel: bob, to: [10.3, 12.8, -11.8], speed: 3.5m/s }
      - { at: 1s, travel: ann, to: [10.3, 12.8, -11.8], speed: 7m/s }
      - { at: 5.5s, travel: ann, to: [-1.1, 12.8, -8.6], speed: 7m/s }
      - { at: 6s, hit: guard_3.3, damage: 15%, by: ann }
    expect:
      - { never: 0s..21s, finding: wrong_facing, archetype: hound }
