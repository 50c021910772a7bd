archetypes:
  mage:
    extends: ogre
    sight: 25m
    attack: none
    abilities:
      fireball: { range: 30m, windup: 2s, cooldown: 3s, damage: 10 }

  # Its smash is first ready 4 s into a fight.
  brute:
    extends: ogre
    attack: { every: 1s }
    abilities:
      smash: { first: 4s, cooldown: 20s, damage: 30 }

  duellist:
    extends: ogre
    attack: none
    abilities:
      lunge: { range: 10m, cooldown: 10s, damage: 5 }
      feint: { range: 10m, windup: 2s, first: 2s, cooldown: 30s, damage: 1 }

  picker:
    extends: ogre
    attack: none
    abilities:
      top: { range: 30m, cooldown: 1min, first: 2s, damage: 1 }
      next: { range: 30m, cooldown: 1min, first: 2s, damage: 1, target: second }
      near: { range: 30m, cooldown: 1min, first: 2s, damage: 1, target: nearest }
      far: { range: 30m, cooldown: 1min, first: 2s, damage: 1, target: farthest }
      weak: { range: 30m, cooldown: 1min, first: 2s, damage: 1, target: weakest }

  stomper:
    extends: ogre
    run: 0m/s
    attack: none
    abilities:
      stomp: { target: self, radius: 6m, windup: 1s, cooldown: 1min, damage: 5, interruptible: false }

  priest:
    extends: ogre
    abilities:
      mend: { target: ally, range: 20m, windup: 1s, cooldown: 1min, heal: 20% }

  archer: { extends: std.ranged, wander: 0m }
  ranger: { extends: archer, faction: guards, abilities: { shoot: { damage: 20, projectile: arrow } } }
  turret: { extends: archer, run: 0m/s, walk: 0m/s }
  sniper:
    extends: archer
    abilities:
      shoot: { cooldown: 8s, projectile: arrow }
    combat:
      tree:
        selector:
          - { do: { use: shoot } }
          - { when: not shoot.ready, do: take_cover, distance: 8m }
          - do: find_line_of_fire
  arrow: { projectile: {}, run: 10m/s }
