# The boss. She spits, then hatches a brood, then floods her hall.
# If the party dies or runs, all of it resets.
archetypes:
  bog_matron:
    extends: std.boss
    health: 1500
    radius: 1.2m
    run: 3.5m/s
    attack: { range: 3.5m, damage: 12 }
    abilities:
      spit:
        { range: 25m, windup: 0.8s, cooldown: 4s..6s, damage: 8, target: random, projectile: bile }
      brood: { windup: 1.5s, cooldown: 15s, summon: bogling, count: 3 }
      slam: { target: self, radius: 6m, windup: 1.2s, cooldown: 7s, damage: 20, knockback: 5m }
    summons: 6
    phases:
      - { name: wary, use: [spit] }
      - { name: nesting, below: 70%, use: [brood, spit] }
      - name: frenzy
        below: 35%
        use: [slam, spit]
        enter: [{ signal: flood_pit }, { summon: bogling, count: 2 }]
        timers: [{ every: 20s, summon: bogling }]
    on:
      reset: { signal: drain_pit }
      death: { signal: drain_pit }

  bogling:
    extends: std.melee
    health: 25
    radius: 0.3m
    run: 5m/s
    corpse: 5s
    attack: { every: 1s, damage: 2 }
    settings: { flee_below: 0% }

  bile: { projectile: {}, run: 18m/s, box: 0.8m, lifetime: 2s }

spawners:
  - { archetype: bog_matron, area: boss_hall, respawn: 2min }
