# Copy this file into worlds/keep to add an ogre, whose attacks have telegraphs.
archetypes:
  ogre:
    extends: std.boss
    health: 400
    radius: 0.8m
    sight: 14m
    wander: 2m
    attack: { damage: 4 }
    abilities:
      sweep: { range: 6m, shape: { cone: 100deg }, windup: 1.5s, cooldown: 3s, damage: 12 }
spawners:
  - { name: ogre, archetype: ogre, area: [5, 0, -3], spread: 0m, respawn: 2min }
