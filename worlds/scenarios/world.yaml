# The cast of the scenarios under tests/. Each scenario is a kind of fault that games have shipped, with the right
# result. It places its own NPCs, so this world spawns none.
name: scenarios
size: 1km

facts: { night: false }

routes:
  road: { waypoints: [[100, 100], [160, 100], [160, 300], [100, 300]] }

archetypes:
  grunt: { extends: std.melee, sight: 15m, leash: 30m, wander: 3m, settings: { flee_below: 0% } }
  # With no sight, it fights only when its group is hit.
  escort: { extends: grunt, sight: 0m }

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
