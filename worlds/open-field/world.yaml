# The benchmark's world, by the rules of bench/baseline.cpp: 2,500 NPCs per km², in groups of 5.
# `throng bench` scales it. Every number is written out, so that a changed default cannot change the work.
version: 1
name: open-field
seed: 1
size: 2km
regions: { columns: 4, rows: 4 }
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
    # The baseline strikes from 2 m between centres. A range is between bodies, whose radii add up to 0.9 m.
    attack: { range: 1.1m, every: 1.5s, damage: 10 }
    settings: { idle_time: 2s..5s, flee_below: 30%, stun_above: 35%, stun_time: 1s, rally_time: 1s }

spawners:
  - { archetype: grunt, groups: 2000, size: 5, spread: 30m, respawn: 30s }
