scenarios:
  - name: a mob walking home ignores a bystander
    npcs:
      grunt: { archetype: grunt, at: [200, 200] }
    players:
      ann: [208, 200]
      bob: absent
    steps:
      - { at: 0s, walk: ann, to: [300, 200], speed: 4m/s }
      - { at: 9s, teleport: bob, to: [220, 201] }
    expect:
      - { by: 9s, npc: grunt, state: returning }
      - { from: 9s, by: 18s, npc: grunt, distance: { to: bob, is: below 2m } }
      - { throughout: 9s..20s, npc: grunt, state: returning, target: nobody }
      - { at: 20s, player: bob, attacks: 0 }

  - name: a fight ends when the only opponent teleports far off
    npcs:
      grunt: { archetype: grunt, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 4s, teleport: ann, to: [900, 900] }
    expect:
      - { at: 4s, npc: grunt, state: attack }
      - { from: 4s, by: 6s, npc: grunt, state: patrol, target: nobody }
      - { throughout: 4.1s..10s, player: ann, attacks: 0 }

  - name: attacks stop when the target dies
    npcs:
      grunt: { archetype: grunt, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 4s, kill: ann }
      - { at: 10s, revive: ann }
    expect:
      - { at: 4s, player: ann, attacks: at least 1 }
      - { throughout: 4.1s..10s, npc: grunt, attacks: 0, target: nobody }
      - { from: 10s, by: 15s, player: ann, attacks: 1 }

  - name: a player who disconnects and returns is not hunted
    npcs:
      escort: { archetype: escort, at: [200, 200] }
    players:
      ann: [215, 200]
    steps:
      - { at: 1s, hit: escort, damage: 5, by: ann }
      - { at: 3s, remove: ann }
      - { at: 5s, teleport: ann, to: [215, 200] }
    expect:
      - { at: 3s, npc: escort, target: ann }
      - { throughout: 5s..12s, npc: escort, target: nobody, attacks: 0 }
