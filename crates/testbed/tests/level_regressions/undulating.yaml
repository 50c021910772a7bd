scenarios:
  - name: an archer keeps its aim at a player who bobs up behind a ridge
    regions: world
    npcs:
      archer: { archetype: archer, at: [5036.81, -0.69, 5059.44] }
    players:
      ann: [5046.5, 2.4, 5059.95]
    steps:
      - { at: 1.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 1.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 2.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 2.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 3.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 3.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 4.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 4.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 5.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 5.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 6.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 6.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 7.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 7.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 8.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 8.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 9.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 9.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 10.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 10.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 11.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 11.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
      - { at: 12.0s, travel: ann, to: [5045.3, 2.9, 5060.15], speed: 4m/s }
      - { at: 12.5s, travel: ann, to: [5046.5, 2.2, 5059.56], speed: 4m/s }
    expect:
      - { never: 0s..14s, finding: flicker, archetype: archer }
