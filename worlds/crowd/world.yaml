# The open field's NPCs, 5,000 of them in one region, 22 times as dense. Someone in the middle sees them all.
version: 1
name: crowd
seed: 1
size: 300m
regions: { columns: 1, rows: 1 }
tick_rate: 10Hz
send_rate: 10Hz
view: 150m

archetypes:
  grunt:
    health: 100
    walk: 2m/s
    run: 4m/s
    sight: 30m
    # The baseline's NPCs are leashed one by one, walk home unhealed, and pass through one another.
    leash: { range: 60m, renew: 0s, shared: false, reset: false, pace: walk }
    keep_apart: false
    wander: 15m
    alert: 5s
    corpse: 30s
    attack: { range: 2m, every: 1.5s, damage: 10 }
    settings: { idle_time: 2s..5s, flee_below: 30%, stun_above: 35%, stun_time: 1s, rally_time: 1s }

spawners:
  - { archetype: grunt, groups: 1000, size: 5, spread: 30m, respawn: 30s }
