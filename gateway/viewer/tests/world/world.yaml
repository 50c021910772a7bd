# Two regions side by side, and a harmless wolf that sees all of both, wherever a player starts.
version: 1
name: "<i>tests</i>"
size: [40, 16]
regions: { columns: 2, rows: 1 }
border_margin: 1m

archetypes:
  "<img src=x onerror=alert(1)>":
    health: 100
    run: 4m/s
    sight: 60m
    leash: 200m
    corpse: 10min
    attack: { damage: 0.01 }
    settings: { flee_below: 0% }

spawners:
  - { archetype: "<img src=x onerror=alert(1)>", area: [20, 8], respawn: 10min }
