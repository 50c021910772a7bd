scenarios:
  - name: a guard walks to the gate at night, far beyond its leash, and back by day
    npcs: { porter: { archetype: porter, at: [240, 103] } }
    players: { ann: [270, 140] }
    steps:
      - { at: 1s, set: world, values: { night: true } }
      - { at: 40s, set: world, values: { night: false } }
    expect:
      - { throughout: 36s..40s, npc: porter, inside: gate, speed: 0m/s }
      - { throughout: 76s..80s, npc: porter, distance: { to: [240, 103], is: below 0.5m }, speed: 0m/s }

  - name: a traveller fights on the way, gives up at its leash, and goes on
    npcs: { porter: { archetype: porter, at: [240, 103] } }
    players: { ann: [280, 108] }
    steps:
      - { at: 1s, set: world, values: { night: true } }
      - { at: 24s, walk: ann, to: [280, 160], speed: 3.5m/s }
    expect:
      - { by: 24s, player: ann, attacks: 1 }
      - { by: 40s, npc: porter, events: { evaded: 1 } }
      - { by: 70s, npc: porter, inside: gate }

  - name: a crowd that goes to one point spreads out and comes to rest
    npcs: { couriers: { archetype: courier, area: { from: [190, 190], to: [210, 210] }, groups: 12 } }
    players: { ann: [220, 220] }
    steps:
      - { at: 1s, set: couriers, values: { goal: [230, 200] } }
    expect:
      - { at: 0.5s, npc: couriers, running: wait_for_goal }
      - { throughout: 30s..35s, npc: couriers, running: rest, speed: 0m/s, distance: { to: nearest, is: at least 0.6m } }
      - { at: 35s, npc: couriers, distance: { to: [230, 200], is: below 4m } }

  - name: go_to fails behind shut doors, and starts when one opens
    npcs: { clerk: { archetype: clerk, at: [250, 400] } }
    players: { ann: [240, 400] }
    steps:
      - { at: 0s, shut: west_door }
      - { at: 0s, shut: east_door }
      - { at: 6s, open: west_door }
    expect:
      - { throughout: 2s..6s, npc: clerk, running: locked_out, speed: 0m/s }
      - { by: 22s, npc: clerk, inside: vault }

  - name: an NPC goes to where it last saw a target that has gone
    npcs: { tracker: { archetype: tracker, at: [200, 200] } }
    players: { ann: [212, 200], bob: [200, 240] }
    steps:
      - { at: 2s, set: ann, values: { hidden: true } }
    expect:
      - { throughout: 10s..14s, npc: tracker, distance: { to: [212, 200], is: below 2.5m }, speed: 0m/s }

  - name: a one-way route has an action at a waypoint, survives a push, and ends
    npcs: { apprentice: { archetype: apprentice, at: [196, 200] } }
    players: { ann: [210, 215] }
    steps:
      - { at: 6s, push: { apprentice: { health: 900 } } }
    expect:
      - { throughout: 13s..14.5s, npc: apprentice, plays: hammer, speed: 0m/s, facing: { to: [220, 300], within: 3deg } }
      - { throughout: 17s..28s, npc: apprentice, plays: patrol, speed: 2m/s }
      - { at: 34s, npc: apprentice, running: rest, distance: { to: [220, 230], is: below 0.5m }, events: { signal at_anvil: 1 } }

  - name: a group on a spawner's route does a waypoint's action, and its leader signals
    npcs: { watch: { archetype: escort, route: beat, size: 3 } }
    players: { ann: [220, 215] }
    expect:
      - { by: 14s, npc: watch, plays: salute }
      - { at: 18s, npc: watch.1, events: { signal saluted: 1 } }
      - { at: 18s, npc: watch.2, plays: patrol, events: { signal saluted: 0 } }

  - name: an escort breaks off its route for a fight, and then finishes it
    npcs: { ward: { archetype: escort, at: [196, 200] } }
    players: { ann: [206, 206] }
    steps:
      - { at: 0.5s, order: ward, do: route, to: errand }
      - { at: 5s, hit: ward, damage: 1, by: ann }
      - { at: 10s, kill: ann }
    expect:
      - { by: 10s, player: ann, attacks: at least 1 }
      - { by: 50s, npc: ward, distance: { to: [220, 230], is: below 1m }, in_order: [left combat, signal at_anvil, order done] }
      - { throughout: 50s..60s, npc: ward, distance: { to: [220, 230], is: below 5m } }

  - name: a noise draws the armed, scares the unarmed, and is lost on those out of earshot
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
      hare: { archetype: hare, at: [215, 210] }
      dullard: { archetype: dullard, at: [230, 200] }
      distant: { archetype: ogre, at: [215, 160] }
    players: { ann: [215, 260] }
    steps:
      - { at: 1s, noise: [215, 200], radius: 30m }
    expect:
      - { by: 2s, npc: ogre, state: investigating }
      - { by: 11s, npc: ogre, distance: { to: [215, 200], is: below 3m } }
      - { by: 5s, npc: hare, distance: { to: [215, 200], is: above 20m } }
      - { never: 0s..5s, npc: dullard, heard: true }
      - { never: 0s..5s, npc: distant, heard: true }
      - { at: 30s, npc: ogre, heard: false, distance: { to: home, is: below 1m } }

  - name: noises cannot lure an NPC beyond its leash, or out of a fight
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
      fighter: { archetype: ogre, at: [260, 240] }
    players: { ann: [262, 240] }
    steps:
      - { at: 1s, every: 2s, until: 25s, noise: [270, 200], radius: 100m }
    expect:
      - { throughout: 0s..25s, npc: ogre, distance: { to: home, is: below 30m } }
      - { at: 25s, npc: ogre, distance: { to: home, is: above 18m } }
      - { throughout: 2s..25s, npc: fighter, state: attack }

  - name: a zombie leaves a barricade for a player, and goes back to it
    npcs:
      zombie: { archetype: zombie, at: [200, 200] }
      barricade: { archetype: barricade, at: [203, 200] }
    players: { ann: [240, 200] }
    steps:
      - { at: 4s, teleport: ann, to: [200, 210] }
      - { at: 10s, kill: ann }
    expect:
      - { at: 4s, npc: zombie, target: barricade, state: attack }
      - { throughout: 5s..10s, npc: zombie, target: ann }
      - { at: 13s, npc: zombie, target: barricade }
