scenarios:
  - name: 14. a patrol whose leader dies fights on, then resumes its route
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

  - name: 14b. a patrol whose leader is despawned walks on
    npcs:
      patrol: { archetype: escort, route: road, size: 3 }
    steps:
      - { at: 8s, despawn: patrol.1 }
    expect:
      - { at: 9s, npc: patrol.1, alive: false, deaths: 0, copies: 0 }
      - { by: 50s, npc: patrol.3, distance: { to: [160, 120], is: below 5m } }

  - name: 14c. a column keeps its order round a corner
    npcs:
      file: { archetype: escort, route: road, size: 3, spread: 8m, formation: column }
    expect:
      - { throughout: 12s..25s, npc: file.3, distance: { to: file.1, is: 7m..9m } }
      - { by: 55s, npc: file.1, distance: { to: [160, 130], is: below 0.5m } }
      - { throughout: 50s..55s, npc: file.2, distance: { to: file.1, is: 3m..5m } }
      - { throughout: 50s..55s, npc: file.3, distance: { to: file.1, is: 7m..9m } }

  - name: 14d. a patrol whose leader respawns walks on as one
    npcs:
      patrol: { archetype: escort, route: road, size: 3, respawn: 10s }
    steps:
      - { at: 8s, kill: patrol.1 }
    expect:
      - { at: 25s, npc: patrol.1, alive: true, leader: false }
      - { by: 55s, npc: patrol, distance: { to: [160, 120], is: below 6m } }

  - name: 15. a calm pack engages when one member dies in a single hit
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

  - name: 15b. so it does when that is the leader, killed by a shot
    npcs:
      pack: { archetype: crier, at: [200, 200], size: 3, spread: 10m, formation: line }
    players:
      ann: [215, 200]
    steps:
      - { at: 1s, shoot: bolt, by: ann, to: pack.1, damage: 5000 }
    expect:
      - { by: 2s, npc: pack.1, death: { killer: ann, shares: { ann: 1000 } } }
      - { by: 7s, npc: pack.2, attacks: 1 }
      - { by: 7s, npc: pack.3, attacks: 1 }

  - name: 15c. a hit of no damage brings a member from beyond its sight
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 2, spread: 20m, formation: column }
    players:
      ann: [210, 200]
    steps:
      - { at: 3s, hit: pack.1, damage: 0, by: ann }
    expect:
      - { by: 12s, npc: pack.2, attacks: 1 }

  - name: 16. a pack stays while one of it is hit, and resets as one
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 3 }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [250, 200], speed: 4m/s }
      - { at: 1s, every: 2s, until: 19s, hit: pack.2, damage: 10, by: ann }
    expect:
      - { throughout: 1.2s..24s, npc: pack, in_combat: true }
      - { at: 19s, npc: pack, distance: { to: home, is: above 40m } }
      - { at: 24.3s, npc: pack, evading: true, health: 100% }

  - name: 16b. a member that is rooted within its leash resets with the rest
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 2 }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, walk: ann, to: [260, 200], speed: 4m/s }
      - { at: 1s, hit: pack.2, damage: 50%, by: ann }
      - { at: 1s, root: pack.2, for: 30s }
    expect:
      - { never: 1.2s..7s, npc: pack.2, health: 100% }
      - { by: 10s, npc: pack, evading: true }
      - { at: 10s, npc: pack, in_combat: false, health: 100%, controls: none }

  - name: 16c. a member that a stun leaves far behind is not reset, and rejoins the fight
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 2 }
    players:
      ann: [208, 200]
    steps:
      - { at: 1s, hit: pack.2, damage: 50%, by: ann }
      - { at: 1s, stun: pack.2, for: 20s }
      - { at: 2s, walk: ann, to: [228, 200], speed: 3m/s }
    expect:
      - { throughout: 2s..25s, npc: pack.2, health: 50% }
      - { from: 21s, by: 30s, npc: pack.2, attacks: 1 }

  - name: 21. an escort that wins a fight resumes where it left off
    npcs:
      escort: { archetype: guard, route: road }
      imp: { archetype: grunt, at: [140, 112] }
    expect:
      - { by: 30s, npc: imp, death: { killer: escort } }
      - { never: 15s..60s, npc: escort, distance: { to: [100, 100], is: below 15m } }
      - { by: 60s, npc: escort, distance: { to: [160, 100], is: below 1m } }
      - { by: 70s, npc: escort, distance: { to: [160, 120], is: below 1m } }

  - name: 21b. an escort that is dragged off its route and gives up resumes where it left off
    npcs:
      escort: { archetype: escort, route: road }
    players:
      ann: absent
    steps:
      - { at: 20s, teleport: ann, to: [135, 90] }
      - { at: 20s, walk: ann, to: [135, 20], speed: 4m/s }
      - { at: 20.5s, every: 2s, until: 27s, hit: escort, damage: 1, by: ann }
    expect:
      - { by: 33s, npc: escort, evading: true }
      - { never: 20s..70s, npc: escort, distance: { to: [100, 100], is: below 20m } }
      - { from: 33s, by: 70s, npc: escort, distance: { to: [160, 100], is: below 1m } }

  - name: 23. a wanderer beside a chasm goes on picking places that it can reach
    npcs:
      rambler: { archetype: rambler, at: [200, 400] }
    expect:
      - { throughout: 0s..60s, npc: rambler, distance: { to: home, is: below 14.2m } }
      - { from: 10s, by: 25s, npc: rambler, state: idle }
      - { from: 25s, by: 30s, npc: rambler, state: patrol, speed: 2m/s }
      - { from: 40s, by: 55s, npc: rambler, state: idle }
      - { from: 55s, by: 60s, npc: rambler, state: patrol, speed: 2m/s }

  - name: 23b. a wanderer that doors shut in or out goes on wandering
    npcs:
      ramblers: { archetype: rambler, at: [260.5, 400], size: 4, spread: 2m }
    steps:
      - { at: 2s, shut: west_door }
      - { at: 2s, shut: east_door }
    expect:
      - { from: 30s, by: 50s, npc: ramblers.1, speed: 2m/s }
      - { from: 30s, by: 50s, npc: ramblers.2, speed: 2m/s }
      - { from: 30s, by: 50s, npc: ramblers.3, speed: 2m/s }
      - { from: 30s, by: 50s, npc: ramblers.4, speed: 2m/s }

  - name: attackers spread round their victim
    npcs:
      pack: { archetype: ogre, at: [200, 200], size: 6, spread: 6m, formation: column }
    players:
      ann: [210, 200]
    steps:
      - { at: 0.5s, hit: pack.1, damage: 1, by: ann }
    expect:
      - { throughout: 9s..12s, npc: pack, speed: 0m/s, distance: { to: nearest, is: at least 0.65m } }
      - { from: 9s, at: 12s, npc: pack, attacks: 2..3 }

  - name: a mob chases round a long wall
    npcs:
      ogre: { archetype: coward, at: [47, 400] }
    players:
      ann: [54, 400]
    steps:
      - { at: 1s, hit: ogre, damage: 1, by: ann }
    expect:
      - { by: 13s, npc: ogre, attacks: 1, events: { left combat: 0 } }

  - name: a door that shuts across a path is walked round
    npcs:
      ogre: { archetype: ogre, at: [245, 400] }
    steps:
      - { at: 1s, order: ogre, do: go_to, to: [275, 400] }
      - { at: 3s, shut: west_door }
    expect:
      - { by: 25s, npc: ogre, distance: { to: [289.5, 400], is: below 2m } }
      - { by: 30s, npc: ogre, distance: { to: [275, 400], is: below 1m }, events: { order done: 1 } }

  - name: 14z. each member of a roster respawns as its own archetype
    npcs:
      band: { members: [{ archetype: ogre }, { archetype: escort, count: 2 }], at: [100, 100], respawn: 2s }
    steps:
      - { at: 1s, kill: band.3 }
      - { at: 2s, kill: band.1 }
    expect:
      - { at: 0.5s, npc: band.1, archetype: ogre, leader: true }
      - { at: 6s, npc: band.1, archetype: ogre, alive: true, deaths: 1 }
      - { at: 6s, npc: band.2, archetype: escort, deaths: 0 }
      - { at: 6s, npc: band.3, archetype: escort, alive: true, deaths: 1 }

  - name: a patrol whose way is shut in mid-leg waits together, and goes on when the door opens
    npcs:
      patrol: { archetype: escort, route: into_the_hall, size: 3 }
    steps:
      - { at: 3s, shut: west_door }
      - { at: 3s, shut: east_door }
      - { at: 25s, open: west_door }
    expect:
      - { throughout: 0s..25s, npc: patrol.1, distance: { to: home, is: below 3m } }
      - { from: 25s, by: 60s, npc: patrol.1, distance: { to: [275, 400], is: below 3m } }

  - name: attackers whose wind-ups follow one another do not stay stacked
    npcs:
      one: { archetype: flurry, at: [200, 200] }
      other: { archetype: flurry, at: [200, 200] }
    players:
      ann: [201.5, 200]
    expect:
      - { at: 8s, npc: one, distance: { to: other, is: above 0.4m }, attacks: at least 5 }
