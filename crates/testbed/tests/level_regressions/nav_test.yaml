scenarios:
  - name: an archer does not keep turning back to unreachable opponents
    regions: world
    npcs:
      guard_1: { spawner: 'guard@45,4,6' }
      archer_3: { spawner: 'archer@39,5,8' }
      brute_4: { spawner: 'brute@39,6,10' }
      archer_5: { spawner: 'archer@40,8,15' }
      critter_6: { spawner: 'critter@40,8,15' }
      brute_7: { spawner: 'brute@12,-2,-13' }
      guard_9: { spawner: 'guard@-21,-2,25' }
      hound_10: { archetype: hound, at: [42.5, -0.6, 9.3], size: 3, owner: ann }
      hound_11: { archetype: hound, at: [42.5, -0.6, 9.3], size: 3, owner: ann }
      hound_12: { archetype: hound, at: [44.5, 3.6, 5.1], size: 3, owner: bob }
      hound_13: { archetype: hound, at: [44.5, 3.6, 5.1], owner: bob }
    players:
      ann: [42.5, -0.6, 9.3]
      bob: [44.5, 3.6, 5.1]
    steps:
      - { at: 0s, spawn: hound_10 }
      - { at: 0s, spawn: hound_11 }
      - { at: 0s, spawn: hound_12 }
      - { at: 0s, spawn: hound_13 }
      - { at: 0.9s, hit: guard_1.1, damage: 3%, by: bob }
      - { at: 1s, travel: ann, to: [41.1, 7.8, 14.1], speed: 4.8m/s }
      - { at: 3.4s, hit: guard_1.1, damage: 3%, by: bob }
      - { at: 3.5s, hit: critter_6.2, damage: 3%, by: ann }
      - { at: 3.5s, apply: critter_6.2, modifier: slow, for: 3s, by: ann }
      - { at: 4.4s, hit: guard_1.1, damage: 3%, by: bob }
      - { at: 5s, apply: critter_6.2, modifier: slow, for: 9s, by: ann }
      - { at: 5.4s, hit: guard_1.1, damage: 3%, by: bob }
      - { at: 9.5s, revive: critter_6.2, health: 10% }
      - { at: 10s, hit: archer_3, damage: 15%, by: ann }
      - { at: 10s, travel: ann, to: [40.2, -2.1, -23.7], speed: 4.9m/s }
      - { at: 13.9s, hit: archer_3, damage: 40%, by: bob }
      - { at: 14.4s, teleport: bob, to: [3.8, -2.4, 27.1] }
      - { at: 14.5s, travel: ann, to: [41, 7.4, 13.3], speed: 5.7m/s }
      - { at: 15s, hit: archer_5, damage: 15%, by: ann }
      - { at: 15s, travel: ann, to: [38.1, -0.2, 7.2], speed: 7.7m/s }
      - { at: 21.9s, teleport: bob, to: [49, 7.8, 23.9] }
      - { at: 22.4s, travel: bob, to: [39.9, 1.4, 0.8], speed: 5.8m/s }
      - { at: 23s, revive: archer_3, health: 100% }
      - { at: 23.4s, travel: bob, to: [62.4, 7.8, 31], speed: 2.8m/s }
      - { at: 28.9s, teleport: bob, to: [11, -2.4, -24.6] }
    expect:
      - { never: 0s..39s, finding: wrong_facing, archetype: archer }
  - name: a hound joins an owner on a ledge high above the ground
    regions: world
    npcs:
      hound: { archetype: hound, at: [-7.75, -2.38, 5.31], owner: ann }
    players:
      ann: [-7.75, -2.38, 5.31]
    steps:
      - { at: 0s, spawn: hound }
      - { at: 1s, teleport: ann, to: [16.3, 10.27, -3.5] }
    expect:
      - { never: 0s..15s, finding: stuck }
