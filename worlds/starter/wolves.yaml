archetypes:
  # The standard library's fighter: it wanders, chases, bites, flees when hurt and goes home when leashed.
  wolf:
    extends: std.melee
    health: 60
    run: 4.5m/s
    sight: 25m
    attack: { every: 1.2s, damage: 4 }
    settings: { flee_below: 20% }

  # A wolf with a brain of its own. At each think the first branch that can run does.
  old_wolf:
    extends: wolf
    health: 150
    tree:
      selector:
        # `until` keeps a condition true until the second amount is passed.
        - { when: home.distance > 60m until 16m, do: go_home }
        - { when: health < 25%, do: flee }
        - { when: target.in_range, do: attack }
        # With no target this fails, and the next branch has its turn.
        - do: chase
        - sequence:
            - do: patrol
            - { do: stand, for: 2s..5s }
