# A boss whose every blow can be dodged. He waits east of the green, by the river.
modifiers:
  enraged: { speed: 130%, cooldowns: 60%, public: true }

archetypes:
  ogre:
    extends: std.boss
    health: 900
    radius: 1.3m
    run: 3m/s
    turn: 150deg/s
    sight: 16m
    leash: 50m
    attack: { range: 2.5m, windup: 0.8s, every: 2.5s, damage: 10, shape: { cone: 60deg } }
    abilities:
      charge:
        range: [7m, 20m]
        windup: 1.2s
        cooldown: 9s
        shape: { line: 3m }
        charge: 18m/s
        damage: 25
        knockback: 4m
      fire_pool:
        range: 20m
        target: random
        windup: 1.3s
        cooldown: 8s
        shape: { circle: 3.5m }
        linger: { for: 8s, every: 1s }
        damage: 6
      cleave: { range: 6m, windup: 1.2s, cooldown: 5s, shape: { cone: 110deg }, damage: 22, knockback: 3m }
    modifiers: { enraged: health < 30% }

spawners:
  - { archetype: ogre, area: [305, 158], heading: [-1, 0], respawn: 1min }
