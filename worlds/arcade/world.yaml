# A side-scrolling shooter, at a metre to the pixel. Throng sends the enemies, flies the bullets and finds what hits
# what. The referee keeps the lobby, the lives and the score: docs/programmer/referee.md explains `game`.
version: 1
name: arcade
seed: 3
tick_rate: 60Hz
send_rate: 30Hz
view: 800m

game:
  mode: arcade
  field: field
  enemies: 20
  lives: 3
  speed_m_per_s: 300
  player_width_m: 32
  player_height_m: 16
  healing_per_s: 0
  respawn_s: 2
  shot: bullet
  shot_every_s: 0.25
  points_basic: 100
  points_kamikaze: 150
  points_tank: 300

# The lobby.
size: [800, 450]
regions: { columns: 1, rows: 1 }
areas:
  start: { from: [200, 150], to: [600, 400] }

maps:
  field:
    instanced: true
    size: [800, 450]
    areas:
      start: { from: [40, 45], to: [120, 405] }
      right_edge: { from: [790, 25], to: [799, 425] }
    spawners:
      - name: enemies
        pool: { basic: 5, kamikaze: 3, tank: 2 }
        area: right_edge
        heading: [-1, 0]
        groups: 16
        spread: 0m
        waves: { every: 2s, first: 2s, groups: 1 }

archetypes:
  basic:
    health: 30
    run: 100m/s
    box: [32, 24]
    touch: { damage: 35, dies: true }
    attack: none
    leash: none
    keep_apart: false
    corpse: 0s
    tree: { do: fly }
  kamikaze:
    extends: basic
    health: 15
    run: 250m/s
    box: [24, 16]
    touch: { damage: 50, dies: true }
    sight: 1km
    threat: { nearest: true }
    tree:
      selector:
        - do: chase
        - do: fly
  tank:
    extends: basic
    health: 100
    run: 50m/s
    box: [56, 40]
    touch: { damage: 100, dies: true }
  bullet:
    projectile: { damage: 10 }
    run: 800m/s
    box: [12, 4]
    lifetime: 2s
