# A mixed band. The knights hold the line, the archers shoot, and the priest keeps them alive, so kill the priest first.
modifiers:
  blessed: { damage_dealt: 150%, damage_taken: 75%, for: 8s, public: true }
  banner: { aura: { radius: 12m, allies: rallied } }
  rallied: { speed: 115%, public: true }

archetypes:
  knight:
    extends: std.melee
    health: 140
    sight: 18m
    wander: 3m
    attack: { damage: 6 }
    abilities:
      sweep: { range: 3m, windup: 0.9s, cooldown: 7s..10s, shape: { cone: 140deg }, damage: 12 }
    settings: { flee_below: 0% }
  priest:
    health: 60
    sight: 18m
    wander: 3m
    attack: none
    abilities:
      mend: { range: 20m, windup: 1.2s, cooldown: 5s, heal: 25% }
      bless: { target: ally, range: 20m, windup: 0.8s, cooldown: 4s, apply: blessed }
    modifiers: { banner: in_combat }
    settings: { flee_below: 0% }

spawners:
  - name: brigands
    members: [{ archetype: knight, count: 2 }, { archetype: archer, count: 2 }, { archetype: priest }]
    area: [138, 156]
    spread: 8m
    respawn: 1min
