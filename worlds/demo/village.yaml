# The village keeps the hours that the referee writes to `hour`. Its people work by day and sleep indoors, and they
# run to the nearest guard when they are hit or hear a shot.
factions:
  villagers: {}

areas:
  inn: { from: [179, 215], to: [195, 227] }
  chapel: { from: [237, 199], to: [249, 209] }
  bakery: { from: [177, 253], to: [187, 261] }
  cottage: { from: [197, 255], to: [205, 263] }
  farmhouse: { from: [237, 275], to: [247, 285] }
  stable: { from: [191, 275], to: [211, 285] }
  barracks: { from: [245, 253], to: [259, 263] }
  market: { from: [208, 232], to: [240, 248] }
  west_field: { from: [186, 302], to: [214, 314] }
  east_field: { from: [232, 302], to: [260, 314] }
  north_gate_post: { from: [216, 191], to: [232, 195] }

routes:
  # From the woodpile to the anvil.
  smiths_round:
    shape: one_way
    waypoints:
      - { at: [240, 226], pause: 3s }
      - { at: [252, 223], pause: 15s, plays: hammer, heading: [0, -1] }

trees:
  # Interrupts whatever else a villager does.
  seek_a_guard:
    root:
      when: alerted or noise.distance < 25m
      selector:
        - sequence:
            - { do: go_to, to: { nearest: guards }, distance: 3m, pace: run, plays: fleeing }
            - do: stand
        - do: flee
        - do: bolt
  sleep_at_night:
    root:
      when: world.hour >= 20 or world.hour < 6
      sequence: [{ do: go_to, to: spawn }, { do: stand, plays: sleep }]

archetypes:
  villager:
    faction: villagers
    health: 60
    walk: 1.8m/s
    run: 4.5m/s
    sight: 70m
    wander: 6m
    leash: none
    alert: 10s
    attack: none
    variables: { work: market }
    tree:
      selector:
        - tree: seek_a_guard
        - tree: sleep_at_night
        - sequence: [{ do: go_to, to: work }, { tree: loiter, repeat: forever }]
    # A named area spreads its visitors out, where a variable holds one point.
  market_folk:
    extends: villager
    tree:
      selector:
        - tree: seek_a_guard
        - tree: sleep_at_night
        - sequence: [{ do: go_to, to: market }, { tree: loiter, repeat: forever }]
  farmer:
    extends: villager
    tree:
      selector:
        - tree: seek_a_guard
        - tree: sleep_at_night
        - sequence:
            - { do: go_to, to: work }
            - { sequence: [{ do: patrol }, { do: stand, for: 5s..10s, plays: hoe }], repeat: forever }
  smith:
    extends: villager
    tree:
      selector:
        - tree: seek_a_guard
        - tree: sleep_at_night
        - { do: take_route, route: smiths_round }
  # He stands in the market by day, and walks to the gate at dusk.
  watchman:
    extends: guard
    tree:
      selector:
        - { when: target.in_range, do: attack }
        - do: chase
        - do: investigate
        - when: world.hour >= 19 or world.hour < 6
          sequence: [{ do: go_to, to: north_gate_post }, { do: face, to: [224, 150] }, { do: stand }]
        - sequence: [{ do: go_to, to: market }, { tree: loiter, repeat: forever }]

# Each villager sleeps where it spawned.
spawners:
  - { name: inn_guests, archetype: market_folk, area: inn, groups: 14 }
  - { name: bakers, archetype: villager, area: bakery, groups: 6, variables: { work: [196, 240] } }
  - { name: choir, archetype: villager, area: chapel, groups: 8, variables: { work: [224, 212] } }
  - { name: cottagers, archetype: farmer, area: cottage, groups: 6, variables: { work: west_field } }
  - { name: stable_hands, archetype: farmer, area: stable, groups: 8, variables: { work: west_field } }
  - { name: farm_folk, archetype: farmer, area: farmhouse, groups: 8, variables: { work: east_field } }
  - { archetype: smith, area: [268, 224] }
  - { archetype: watchman, area: barracks, groups: 3 }
