# The cast of the scenarios for facing, shapes, modifiers, places, hearing and target weights.
factions:
  zombies: { enemies: [players, barricades] }
  barricades: {}

modifiers:
  hasted: { speed: 200%, for: 3s, public: true }
  mired: { speed: -1m/s }
  burning: { health: -10, every: 1s, for: 3s, stacks: 3, public: true }
  bleeding: { health: -1%, for: 5s, stacks: per_source }
  mending: { health: +5%, every: 1s }
  brittle: { damage_taken: 200% }
  mighty: { damage_dealt: +5, cooldowns: 50% }
  keen: { sight: +15m }
  shielded: { invulnerable: true }
  unbowed: { health_floor: 10% }
  banner: { aura: { radius: 8m, allies: inspired } }
  inspired: { damage_dealt: 200%, public: true }
  stench: { aura: { radius: 5m, enemies: mired } }

areas:
  gate: { from: [300, 100], to: [306, 106] }
  vault: { from: [270, 395], to: [276, 401] }
  island: { from: [195, 395], to: [205, 405] }

routes:
  errand:
    shape: one_way
    waypoints:
      - [200, 200]
      - { at: [220, 200], pause: 3s, plays: hammer, heading: [0, 1], signal: at_anvil }
      - [220, 230]
  beat:
    waypoints: [[200, 200], { at: [210, 200], pause: 3s, plays: salute, signal: saluted }, [210, 210]]

archetypes:
  statue: { extends: ogre, walk: 0m/s, run: 0m/s, sight: 25m, attack: none, tree: { do: attack } }
  dummy: { extends: ogre, sight: 0m, attack: none, tree: { do: stand } }
  swinger: { extends: statue, abilities: { cleave: { range: 6m, windup: 1s, cooldown: 1min, damage: 30, shape: { cone: 90deg } } } }
  lancer: { extends: statue, abilities: { thrust: { range: 10m, windup: 1s, cooldown: 1min, damage: 30, shape: { line: 2m } } } }
  bomber:
    extends: statue
    abilities:
      pool: { range: 20m, windup: 1s, cooldown: 1min, damage: 5, shape: { circle: 3m }, linger: { for: 4s, every: 1s } }
  sweeper: { extends: swinger, faction: guards }
  bull:
    extends: ogre
    leash: 60m
    abilities: { rush: { range: [4m, 16m], windup: 1s, cooldown: 1min, damage: 30, shape: { line: 2m }, charge: 16m/s } }
  panther:
    extends: ogre
    leash: 100m
    sight: 25m
    abilities: { pounce: { range: 20m, windup: 0.5s, cooldown: 1min, damage: 30, shape: { circle: 2m }, leap: 10m/s } }
  marksman: { extends: statue, abilities: { snipe: { range: 25m, cooldown: 1min, first: 1s, damage: 5, projectile: dart, lead: 100% } } }
  novice: { extends: marksman, abilities: { snipe: { lead: 0% } } }
  dart: { projectile: {}, run: 15m/s, box: 0.4m }
  flurry: { extends: ogre, attack: { every: 0.6s, windup: 0.6s } }
  golem: { extends: ogre, turn: 45deg/s, sight: 3m }
  hexer: { extends: statue, abilities: { hex: { range: 20m, windup: 1s, first: 2s, cooldown: 1min, damage: 1, target: farthest } } }
  gawker: { extends: dummy, sight: 20m, tree: { selector: [{ do: face, for: 1s }, { do: stand }] } }

  arsonist: { extends: guard, attack: none, abilities: { ignite: { range: 10m, cooldown: 1min, apply: burning } } }
  chaplain: { extends: ogre, attack: none, abilities: { cure: { target: ally, cooldown: 1s, remove: burning } } }
  berserker:
    extends: ogre
    attack: { every: 2s }
    phases: [{ name: calm }, { name: wild, below: 50%, enter: { apply: mighty } }]
  owl: { extends: ogre, sight: 10m, modifiers: { keen: world.night } }
  ensign: { extends: dummy, modifiers: { banner: always } }
  skunk: { extends: dummy, faction: guards, modifiers: { stench: always } }
  oracle: { extends: dummy, invulnerable: true }
  sure_foot: { extends: ogre, immune: [slow] }

  porter:
    extends: grunt
    sight: 8m
    leash: 20m
    tree:
      selector:
        - { when: target.in_range, do: attack }
        - do: chase
        - { when: world.night, sequence: [{ do: go_to, to: gate }, { do: stand }] }
        - sequence: [{ do: go_to, to: spawn }, { do: stand }]
  courier:
    extends: dummy
    variables: { goal: nowhere }
    tree: { selector: [{ sequence: [{ do: go_to, to: goal }, { name: rest, do: stand }] }, { name: wait_for_goal, do: stand }] }
  clerk: { extends: dummy, tree: { selector: [{ sequence: [{ do: go_to, to: vault }, { do: stand }] }, { name: locked_out, do: stand }] } }
  tracker:
    extends: dummy
    sight: 15m
    tree: { selector: [{ when: target, do: stand }, { do: go_to, to: last_seen }, { do: stand }] }
  apprentice: { extends: dummy, tree: { sequence: [{ do: take_route, route: errand }, { name: rest, do: stand }] } }
  hare: { extends: std.critter, wander: 0m }
  dullard: { extends: ogre, hearing: 10m }

  zombie: { extends: ogre, faction: zombies, threat: { weights: { barricades: 10% } } }
  barricade: { extends: dummy, faction: barricades, health: 100000 }
