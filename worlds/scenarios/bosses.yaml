archetypes:
  warlord:
    extends: std.boss
    health: 1000
    abilities:
      cleave: { range: 4m, cooldown: 3s, damage: 10 }
    phases:
      - { name: proud, use: [] }
      - { name: angry, below: 70%, enter: [{ signal: gates }, { summon: imp, count: 2 }] }
      - { name: desperate, below: 35%, use: [cleave], enter: { signal: fire } }
    on:
      engage: { signal: horn }
      reset: { signal: calm }

  timekeeper:
    extends: std.boss
    variables: { tolls: 0 }
    summons: 3
    timers:
      - { after: 3s, signal: enrage }
      - { every: 2s, add: { tolls: 1 }, summon: imp }

  imp: { extends: ogre, health: 20 }
  slime: { extends: ogre, health: 100, on: { death: { summon: imp, signal: split } } }
  mourner: { extends: ogre, on: { ally_death: { signal: wail, heal: 50% } } }
