# An ogre that stays where it is, and slowly slams the ground under the player.
version: 1
name: ogre
size: [40, 16]
game: { healing_per_s: 0, day_s: 100000 }
facts: { hour: 8 }

areas:
  start: { from: [18, 9], to: [22, 11] }

modifiers:
  enraged: { speed: 130%, public: true }

archetypes:
  ogre:
    sight: 60m
    attack: { range: 50m, windup: 4s, every: 6s, damage: 1, shape: { circle: 3m } }
    modifiers: { enraged: always }

spawners:
  - { archetype: ogre, area: [20, 2] }
