# The default machine of every archetype. To change it, copy it into a world under a new name.
machines:
  stock:
    initial: idle
    death: dead
    settings:
      idle_time: 2s..5s
      flee_below: 30%
      stun_above: 35%
      stun_time: 1s
      rally_time: 1s
    states:
      idle: { do: stand, for: idle_time }
      patrol: { do: patrol }
      chase: { do: chase }
      attack: { do: attack }
      retaliate: { do: chase }
      rallying: { do: rally, for: rally_time }
      fleeing: { do: flee, combat: false }
      stunned: { do: stand, stance: combat, for: stun_time, combat: false }
      returning: { do: go_home }
      dead: {}
      investigating: { do: investigate, plays: patrol }
      startled: { do: bolt, plays: fleeing }
    transitions:
      - { from: any, to: stunned, when: hit > stun_above and self.stunnable, priority: 100 }
      - { from: stunned, to: stunned, when: hit > stun_above and self.stunnable, priority: 100 }
      # Calm states do not test `leashed`: it changes as the NPC moves, so the NPC could never sleep.
      - { from: [chase, attack, retaliate, rallying, fleeing], to: returning, when: leashed, priority: 95 }
      - from: [idle, patrol, investigating, startled, chase, attack, retaliate, rallying]
        to: fleeing
        when: target and (not self.armed or (health < flee_below and not self.cornered))
        priority: 90
      - { from: fleeing, to: retaliate, when: self.cornered and self.armed, priority: 85 }
      - from: [idle, patrol, investigating, startled, chase, attack, retaliate]
        to: rallying
        when: leader and newly_alerted
        priority: 80
      - { from: [idle, patrol, investigating, startled], to: retaliate, when: alerted and target, priority: 70 }
      - { from: [chase, retaliate], to: attack, when: target.in_range, priority: 60 }
      - { from: [idle, patrol, investigating, startled], to: chase, when: target, priority: 50 }
      - { from: [idle, patrol], to: investigating, when: noise.heard and self.armed, priority: 10 }
      - { from: [idle, patrol], to: startled, when: noise.heard and not self.armed, priority: 10 }
      - { from: [investigating, startled], to: idle, when: done or not noise.heard }
      - { from: attack, to: chase, when: not target.in_range }
      - { from: retaliate, to: chase, when: not (alerted and target) }
      - { from: chase, to: patrol, when: not target }
      - { from: fleeing, to: idle, when: not target }
      - { from: [idle, returning], to: patrol, when: done }
      - { from: patrol, to: idle, when: done }
      - { from: rallying, to: retaliate, when: done }
      - { from: stunned, to: chase, when: done }
