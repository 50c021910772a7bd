scenarios:
  - name: a patrol whose leader dies fights on, then resumes its route
    npcs:
      patrol: { archetype: escort, route: road, size: 3 }
    players:
      ann: [110, 108]
    steps:
      - { at: 2s, hit: patrol.1, damage: 5, by: ann }
      - { at: 6s, kill: patrol.1, by: ann }
      - { at: 10s, kill: ann }
    expect:
      - { at: 7s, npc: patrol.2, leader: true }
      - { from: 6.1s, by: 10s, npc: patrol.2, attacks: at least 2 }
      - { from: 6.1s, by: 10s, npc: patrol.3, attacks: at least 2 }
      - { from: 10s, by: 60s, npc: patrol.2, distance: { to: [160, 120], is: below 5m } }
      - { from: 10s, by: 60s, npc: patrol.3, distance: { to: [160, 120], is: below 5m } }

  - name: a calm pack engages when one member dies in a single hit
    npcs:
      pack: { archetype: escort, at: [200, 200], size: 3 }
    players:
      ann: [212, 200]
    steps:
      - { at: 1s, kill: pack.3, by: ann }
    expect:
      - { throughout: 0s..1s, npc: pack, target: nobody }
      - { by: 6s, npc: pack.1, state: attack, target: ann }
      - { by: 6s, npc: pack.2, state: attack, target: ann }

  - name: two lethal hits in one tick make one death
    npcs:
      grunt: { archetype: grunt, at: [200, 200], respawn: 5s }
    players:
      ann: [210, 200]
      bob: [212, 200]
    steps:
      - { at: 2s, kill: grunt, by: ann }
      - { at: 2s, kill: grunt, by: bob }
    expect:
      - { throughout: 2.1s..7s, npc: grunt, alive: false }
      - { at: 10s, npc: grunt, deaths: 1, health: 100% }

  - name: hits from both sides in one tick count once each
    npcs:
      grunt: { archetype: grunt, at: [200, 200] }
    players:
      ann: [190, 200]
      bob: [210, 200]
    steps:
      - { at: 1s, every: 0.1s, until: 2.9s, hit: grunt, damage: 1, by: ann }
      - { at: 1s, every: 0.1s, until: 2.9s, hit: grunt, damage: 2, by: bob }
    expect:
      - { throughout: 3s..6s, npc: grunt, health: 40% }
