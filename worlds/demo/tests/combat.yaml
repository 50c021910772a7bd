# The demo's fighters, in the south meadow.
scenarios:
  - name: a wolf pack calls its neighbours, surrounds its victim, and howls for its dead
    npcs:
      pack: { archetype: wolf, at: [200, 400], size: 4 }
      neighbour: { archetype: wolf, at: [196, 403] }
    players:
      ann: [222, 400]
    steps:
      - { at: 0.1s, every: 3s, until: 10s, hit: pack.1, damage: 7, by: ann }
      - { at: 12s, kill: pack.4, by: ann }
    expect:
      - { by: 2s, npc: neighbour, target: ann }
      - { at: 12s, npc: pack, distance: { to: nearest, is: at least 0.65m }, events: { struck ann with maul: at least 1 } }
      - { at: 15s, npc: pack.1, events: { signal howl: 1 }, health: above 60% }

  - name: the archer shoots from a distance, and backs off from a player who closes in
    npcs:
      archer: { archetype: archer, at: [220, 400] }
    players:
      ann: [240, 400]
    steps:
      - { at: 8s, walk: ann, to: archer, speed: 3m/s }
    expect:
      - { throughout: 3s..8s, npc: archer, distance: { to: ann, is: 15m..18m } }
      - { at: 8s, npc: archer, events: { struck ann with shoot: at least 2 } }
      - { from: 8s, by: 14s, npc: archer, running: keep_away }
      - { throughout: 8s..18s, npc: archer, distance: { to: ann, is: above 2m } }

  - name: the matron goes through her phases, and a wipe undoes them
    npcs:
      matron: { archetype: bog_matron, at: [200, 400] }
    players:
      ann: [210, 400]
    steps:
      - { at: 3s, hit: matron, damage: 35%, by: ann }
      - { at: 8s, hit: matron, damage: 35%, by: ann }
      - { at: 14s, kill: ann }
    expect:
      - { at: 3s, npc: matron, phase: wary, summons: 0, events: { struck ann with spit: 1 } }
      - { at: 8s, npc: matron, phase: nesting, summons: 3 }
      - { at: 14s, npc: matron, phase: frenzy, summons: 5, in_order: [signal flood_pit, struck ann with slam] }
      - { at: 18s, npc: matron, phase: wary, summons: 0, health: 100%, events: { signal drain_pit: 1 } }

  - name: guards kill a bandit, and leave a player alone
    npcs:
      guards: { archetype: guard, at: [200, 400], size: 2 }
      bandit: { archetype: bandit_chief, at: [214, 400] }
    players:
      ann: [180, 400]
    expect:
      - { by: 40s, npc: bandit, deaths: 1, death: { shares: { guards.1: above 100, guards.2: above 100 } } }
      - { at: 40s, npc: guards, attacks: 0 }

  - name: a companion follows its owner, and goes for what attacks them
    npcs:
      hound: { archetype: hound, at: [172, 400], owner: ann }
      boar: { archetype: boar, at: [205, 400] }
    players:
      ann: [170, 400]
    steps:
      - { at: 0s, spawn: hound }
      - { at: 1s, walk: ann, to: [195, 400] }
      - { at: 8s, hit: boar, damage: 1, by: ann }
    expect:
      - { at: 7s, npc: hound, distance: { to: ann, is: at most 5m } }
      - { by: 14s, npc: hound, events: { landed attack on boar: 1 }, attacks: 0 }

  - name: the ogre charges, burns and cleaves a player who stands still
    npcs:
      ogre: { archetype: ogre, at: [200, 400] }
    players:
      ann: [212, 400]
    expect:
      - at: 15s
        npc: ogre
        events: { struck ann with charge: at least 1, struck ann with fire_pool: at least 5, struck ann with cleave: at least 1 }

  - name: the priest blesses and heals the band
    npcs:
      band: { members: [{ archetype: knight, count: 2 }, { archetype: priest }], at: [200, 400] }
    players:
      ann: [212, 400]
    steps:
      - { at: 6s, hit: band.1, damage: 30%, by: ann }
    expect:
      - { by: 3s, npc: band.1, modifiers: { blessed: 1, rallied: 1 } }
      - { from: 7s, by: 10s, npc: band.1, health: above 90% }
