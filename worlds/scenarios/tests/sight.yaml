scenarios:
  - name: a lookout sees ahead, and behind only at arm's length
    npcs:
      lookout: { archetype: lookout, at: [200, 200], heading: [0, 1] }
    players:
      ann: [200, 190]
    steps:
      - { at: 6s, teleport: ann, to: [210, 202] }
      - { at: 12s, teleport: ann, to: [200, 198.5] }
    expect:
      - { never: 0s..12s, npc: lookout, target: ann }
      - { by: 13s, npc: lookout, target: ann }

  - name: a lookout notices a player in its cone
    npcs:
      lookout: { archetype: lookout, at: [200, 200], heading: [0, 1] }
    players:
      ann: [205, 215]
    expect:
      - { by: 1s, npc: lookout, target: ann }

  - name: stealth shortens sight
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, set: ann, values: { stealth: 60% } }
      - { at: 3s, move: ann, offset: [-2.5, 0] }
    expect:
      - { never: 0s..3s, npc: ogre, target: ann }
      - { by: 4s, npc: ogre, target: ann }

  - name: a player on another floor is not seen
    npcs:
      lookout: { archetype: lookout, at: [200, 200] }
    players:
      ann: [208, 200]
    steps:
      - { at: 0s, set: ann, values: { height: 4m } }
      - { at: 3s, set: ann, values: { height: 2m } }
    expect:
      - { never: 0s..3s, npc: lookout, target: ann }
      - { by: 4s, npc: lookout, target: ann }

  - name: a wall hides a player, and a chasm does not
    npcs:
      ogre: { archetype: ogre, at: [47, 400] }
      mage: { archetype: mage, at: [178, 400] }
    players:
      ann: [54, 400]
      bob: [192, 400]
    expect:
      - { throughout: 0s..5s, npc: ogre, target: nobody, sees: { ann: false } }
      - { by: 4s, npc: mage, sees: { bob: true }, events: { struck bob with fireball: 1 } }

  - name: a player of a friendly faction is left alone, until they strike
    npcs:
      ogre: { archetype: ogre, at: [200, 200] }
    players:
      ann: [205, 200]
    steps:
      - { at: 0s, set: ann, values: { faction: monsters } }
      - { at: 3s, hit: ogre, damage: 1, by: ann }
    expect:
      - { never: 0s..3s, npc: ogre, target: ann }
      - { by: 6s, player: ann, attacks: 1 }
