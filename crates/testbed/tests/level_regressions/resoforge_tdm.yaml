scenarios:
  - name: a lone guard waits right under a target that is too high
    regions: world
    npcs:
      guard_1: { spawner: 'guard@11,0,27' }
      guard_2: { spawner: 'guard@5,0,29' }
      brute_5: { spawner: 'brute@-1,4,-4' }
    players:
      ann: [-1.2, 0, 9]
      bob: [-6.9, 4.2, 30.8]
    steps:
      - { at: 0.9s, travel: bob, to: [-0.9, 4, -3.8], speed: 3.4m/s }
      - { at: 1s, travel: ann, to: [-0.9, 4, -3.8], speed: 3.8m/s }
      - { at: 2.4s, hit: brute_5, damage: 3%, by: bob }
      - { at: 6.5s, travel: ann, to: [13.5, 4, 4.2], speed: 3.8m/s }
      - { at: 15.5s, hit: brute_5, damage: 40%, by: ann }
      - { at: 16.5s, hit: brute_5, damage: 40%, by: ann }
      - { at: 17.5s, hit: brute_5, damage: 40%, by: ann }
      - { at: 17.9s, teleport: bob, to: [2.1, 0, -21.2] }
      - { at: 18.4s, travel: bob, to: [-8.8, 4.2, -28.5], speed: 5.2m/s }
      - { at: 18.5s, travel: ann, to: [4.8, 0, -17.3], speed: 3.5m/s }
      - { at: 20.4s, travel: bob, to: [-8.9, 4.2, -30.5], speed: 5.2m/s }
      - { at: 23.5s, travel: ann, to: [10.7, 0, -20.6], speed: 3.5m/s }
      - { at: 24.5s, travel: ann, to: [10.8, 0, -20.7], speed: 3.5m/s }
      - { at: 30.4s, travel: bob, to: [9.7, 0, -18.6], speed: 6.6m/s }
      - { at: 31.4s, hit: guard_1.2, damage: 3%, by: bob }
      - { at: 31.5s, order: guard_1.1, do: follow, to: ann, for: 8s }
      - { at: 31.5s, order: guard_1.3, do: follow, to: ann, for: 8s }
      - { at: 31.5s, travel: ann, to: [-10.6, 4.2, -26.5], speed: 3m/s }
      - { at: 33.9s, travel: bob, to: [13.7, 0, -29.3], speed: 6.6m/s }
      - { at: 34.9s, travel: bob, to: [12.4, 0, -24.4], speed: 6.6m/s }
      - { at: 37.4s, travel: bob, to: [1.5, 2.3, -26.1], speed: 6.6m/s }
      - { at: 41s, teleport: ann, to: [-7.1, 4.2, -27.7] }
      - { at: 41s, set: ann, values: { height: 12m } }
    expect:
      - { never: 0s..54s, finding: stuck, archetype: guard }
