# Packs that call their neighbours, circle a victim, and howl for their dead.
archetypes:
  wolf:
    extends: std.melee
    faction: wildlife
    health: 60
    run: 4.5m/s
    sight: { range: 22m, cone: 200deg, near: 6m }
    wander: 20m
    help: 10m
    attack: { every: 1.2s, damage: 4 }
    abilities:
      maul: { range: 3m, windup: 0.5s, first: 4s, cooldown: 8s..12s, damage: 9, target: weakest }
      howl: { windup: 1s, cooldown: 20s, heal: 15%, signal: howl }
    on: { ally_death: { use: howl } }

spawners:
  - { archetype: wolf, area: north_wood, groups: 30, size: 5, spread: 14m, respawn: 30s..60s }
  - { name: stray_wolves, archetype: wolf, area: west_meadow, groups: 6, size: 2, spread: 10m }
