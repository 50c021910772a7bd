# The hall's two floors. The stairs rise westwards along its north wall.
scenarios:
  - name: guards chase a player up the stairs
    npcs:
      guards: { archetype: guard, at: [-5, 0, -17], size: 2 }
    players:
      ann: [-4, 0, -23]
    steps:
      - { at: 1s, travel: ann, to: [-14, 4, -20], speed: 4m/s }
    expect:
      - { by: 1s, npc: guards, target: ann }
      - { by: 14s, npc: guards, inside: upstairs, distance: { to: ann, is: below 3.5m } }
      - { from: 10s, at: 18s, npc: guards, events: { struck ann: at least 2 } }
      - { never: 0s..18s, finding: any }

  - name: nobody sees or hits through a floor
    npcs:
      below: { archetype: guard, at: [-10, 0, -19] }
      archer: { archetype: archer, at: [-7, 0, -19] }
    players:
      ann: [-9, 4, -19]
    expect:
      - { throughout: 0s..6s, npc: below, inside: hall, sees: { ann: false }, target: nobody }
      - { throughout: 0s..6s, npc: archer, sees: { ann: false }, target: nobody }
      - { throughout: 0s..6s, npc: below, seen_by: ann, copies: 0 }
      - { at: 6s, player: ann, attacks: 0 }

  - name: a guard that is provoked from above takes the stairs before it strikes
    npcs:
      below: { archetype: guard, at: [-10, 0, -20] }
    players:
      ann: [-10, 4, -20]
    steps:
      - { at: 0.1s, every: 2s, until: 12s, hit: below, damage: 1, by: ann }
    expect:
      - { at: 4s, player: ann, attacks: 0 }
      - { by: 14s, npc: below, inside: upstairs, events: { struck ann: at least 1 } }
      - { never: 0s..14s, finding: any }

  - name: a spawner's area picks the floor
    npcs:
      below: { spawner: hall_guards }
      above: { spawner: upstairs_guard }
    expect:
      - { at: 0s, npc: below, distance: { to: above, is: at least 3.8m } }
      - { at: 0s, npc: above, inside: upstairs }

  - name: the watch walks its rounds to the upper floor and back
    npcs:
      watch: { spawner: watch }
    expect:
      - { by: 50s, npc: watch, inside: upstairs }
      - { from: 50s, by: 90s, npc: watch, inside: courtyard }
      - { never: 0s..90s, finding: any }
