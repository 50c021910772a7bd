# For scripts/test-sdks. Wherever a player starts, harmless NPCs are in view, and a short walk changes which.
name: pasture
size: [160m, 120m]
view: 20m
regions: { columns: 2, rows: 1 }

doors:
  gate: { from: [0, 0], to: [1, 1] }

modifiers:
  proud: { sight: +1m, public: true }

archetypes:
  sheep:
    health: 1
    sight: 0m
    variables:
      wool: { initial: 3, public: true }
    tree:
      sequence:
        - do: patrol
        - { do: stand, for: 1s..2s }
  ram:
    health: 1
    sight: 18m
    modifiers: { proud: always }
    attack: { range: 10m, windup: 1s, damage: 0, shape: { cone: 90deg } }

spawners:
  - { archetype: sheep, groups: 400, respawn: 5s }
  - { archetype: ram, groups: 40, respawn: 5s }
