scenarios:
  - name: 24. an action whose guard turns false is halted once, before the next starts
    npcs:
      sentry: { archetype: sentry, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 3s, move: ann, offset: [20, 0] }
    expect:
      - { throughout: 1s..3s, npc: sentry, running: salute }
      - { from: 3s, by: 4s, npc: sentry, running: pace, trail: [halted salute, started pace] }
      - { at: 6s, npc: sentry, decisions: { started salute: 1, halted salute: 1, finished salute: 0 } }

  - name: 25. an NPC with no plan finds one once it exists
    npcs:
      pedlar: { archetype: pedlar, at: [200, 200] }
    players:
      ann: absent
    steps:
      - { at: 12s, teleport: ann, to: [210, 200] }
    expect:
      - { throughout: 0s..12s, npc: pedlar, goal: none }
      - { by: 13s, npc: pedlar, goal: sell, plan: [approach, haggle] }
      - { by: 19s, npc: pedlar, variables: { sold: true } }

  - name: an external action that fails is tried again, and takes effect once
    npcs:
      lamplighter: { archetype: lamplighter, at: [200, 200] }
    steps:
      - { at: 1s, set: world, values: { night: true } }
      - { at: 3s, set: lamplighter, values: { oil: 2 } }
      - { at: 5s, fail: lamplighter }
      - { at: 12s, succeed: lamplighter }
    expect:
      - { throughout: 0s..3s, npc: lamplighter, goal: none }
      - { by: 4s, npc: lamplighter, running: kindle }
      - { throughout: 3.1s..12s, npc: lamplighter, variables: { oil: 2, lit: false } }
      - at: 13s
        npc: lamplighter
        variables: { oil: 1, lit: true }
        decisions: { started kindle: 2, failed kindle: 1, finished kindle: 1 }
