# The cast and the ground of the scenarios under tests/. Each scenario is a kind of fault that games have shipped, with
# the right result. It places its own NPCs, so this world spawns none.
name: scenarios
size: 500m

# The north is open ground. The rest stands in a row along y = 400.
walls:
  - { from: [50, 380], to: [51, 420] }    # a long wall
  - { from: [120, 398], to: [123, 402] }  # a pillar
  - { line: [[260.5, 385.5], [289.5, 385.5], [289.5, 414.5], [260.5, 414.5], [260.5, 385.5]] }  # a hall
pits: [{ from: [180, 380], to: [220, 420] }]  # a chasm
clear: [{ from: [190, 390], to: [210, 410] }] # an island in it
doors:
  west_door: { from: [260, 398], to: [261, 402], open: true }
  east_door: { from: [289, 398], to: [290, 402], open: true }

facts: { night: false }

routes:
  road: { waypoints: [[100, 100], [160, 100], [160, 300], [100, 300]] }
  into_the_hall: { waypoints: [[225, 400], [275, 400]], shape: there_and_back }

archetypes:
  grunt: { extends: std.melee, sight: 15m, leash: 30m, wander: 3m, settings: { flee_below: 0% } }
  # With no sight, it fights only when its group is hit.
  escort: { extends: grunt, sight: 0m }
  # It stands where it is put, and no hit staggers it.
  ogre: { extends: grunt, health: 1000, wander: 0m, settings: { stun_above: 100%, rally_time: 0.1s } }
  sapper: { extends: grunt, wander: 0m, breach: { damage: 20 } }
  coward: { extends: ogre, leash: 100m, settings: { flee_below: 30% } }
  crier: { extends: ogre, sight: 3m, help: 12m }
  runaway: { extends: coward, help: 12m }
  thorn: { extends: ogre, attack: none, run: 0m/s, touch: { damage: 3, every: 1s } }
  heron: { extends: crier, faction: wildlife }
  lookout: { extends: ogre, sight: { range: 20m, cone: 90deg, near: 2m, height: 3m } }
  rambler: { extends: escort, wander: 25m, leash: 60m, settings: { idle_time: 1s } }
  guard: { extends: std.guard, wander: 0m, attack: { every: 1s, damage: 30 } }
  bouncer: { extends: guard, abilities: { bash: { cooldown: 1min, damage: 1, stun: 3s } } }
  pet: { extends: std.companion }
  bolt: { projectile: { damage: 15 }, run: 40m/s }

  sentry:
    tree:
      selector:
        - { name: salute, when: target.distance < 10m, do: stand }
        - { name: pace, do: patrol }

  # Its goal always applies, but only a player in sight makes a plan possible.
  pedlar:
    sight: 15m
    variables: { sold: false }
    planner:
      goals:
        sell: { want: sold }
      actions:
        approach: { do: chase, needs: target, gives: target.in_range }
        haggle: { do: stand, for: 2s, needs: target.in_range, set: { sold: true } }

  lamplighter:
    variables: { oil: 0, lit: false }
    planner:
      goals:
        light_up: { want: lit, when: world.night }
      actions:
        kindle: { do: external, needs: oil >= 1, set: { lit: true }, add: { oil: -1 } }
