# One NPC of each kind, in the south meadow.
# The counts of decisions show that no handoff starts an action or a plan again.
scenarios:
  - name: the deer's state machine watches a player, and bolts from one who comes close
    npcs:
      deer: { archetype: deer, at: [200, 400] }
    players:
      ann: [222, 400]
    steps:
      - { at: 4s, walk: ann, to: deer }
    expect:
      - { throughout: 1s..4s, npc: deer, state: watching }
      - { by: 7s, npc: deer, state: bolting, plays: fleeing }
      - { by: 12s, npc: deer, state: returning, decisions: { entered bolting: 1 }, attacks: 0 }

  - name: the woodcutter's planner fells three logs and carries them home
    npcs:
      woodcutter: { archetype: woodcutter, at: [200, 400] }
    expect:
      - { at: 1s, npc: woodcutter, goal: deliver, plan: [find_tree, chop, find_tree, chop, find_tree, chop, carry] }
      - { by: 70s, npc: woodcutter, running: carry, variables: { logs: 3 } }
      - by: 90s
        npc: woodcutter
        state: resting
        decisions: { started chop: 3, finished chop: 3, halted chop: 0, finished carry: 1 }

  - name: the woodcutter drops its work when it is hit, and takes it up again
    npcs:
      woodcutter: { archetype: woodcutter, at: [200, 400] }
    players:
      ann: [205, 400]
    steps:
      - { at: 2s, hit: woodcutter, damage: 5, by: ann }
    expect:
      - { by: 4s, npc: woodcutter, goal: be_safe, plays: fleeing }
      - { from: 4s, by: 10s, npc: woodcutter, goal: deliver }

  - name: a hound's main layer follows its leader while its combat layer bites
    npcs:
      hounds: { archetype: wild_hound, at: [170, 410], size: 2 }
    players:
      ann: absent
    steps:
      - { at: 1s, teleport: ann, to: hounds.2 }
      - { at: 4s, remove: ann }
    expect:
      - { at: 1s, npc: hounds, combat_state: quiet }
      - { throughout: 2s..4s, npc: hounds.2, running: follow#2, combat_state: harrying }
      - { at: 4s, npc: hounds.2, attacks: at least 1, decisions: { entered harrying: 1 } }
      - { from: 4s, by: 8s, npc: hounds, combat_state: quiet }

  - name: a hound follows its owner, and never bites them
    npcs:
      hound: { archetype: wild_hound, at: [170, 410] }
    players:
      ann: [200, 410]
    steps:
      - { at: 0s, set: hound, values: { owner: ann } }
      - { at: 6s, walk: ann, to: [250, 410] }
    expect:
      - { throughout: 2s..20s, npc: hound, running: follow, attacks: 0 }
      - { at: 20s, npc: hound, distance: { to: ann, is: at most 5m } }

  - name: a companion lets a rabbit run, until its owner hurts it
    npcs:
      pet: { archetype: hound, at: [201, 400], owner: ann }
      rabbit: { archetype: rabbit, at: [204, 400] }
    players:
      ann: [200, 400]
    steps:
      - { at: 0s, spawn: pet }
      - { at: 1.5s, hit: rabbit, damage: 1, by: ann }
    expect:
      - { by: 1s, npc: rabbit, state: bolting }
      - { throughout: 0.5s..1.5s, npc: pet, target: nobody }
      - { by: 3s, npc: pet, target: rabbit }
