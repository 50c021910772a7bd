# promtool test rules deploy/tests/alerts.yml
rule_files: [../prometheus/alerts.yml]
evaluation_interval: 5s

tests:
  - name: slow ticks alert when they last, and not when rare or in one burst
    interval: 10s
    input_series:
      - { series: 'throng_tick_duration_seconds_count{node="slow"}', values: 0+100x30 }
      - { series: 'throng_tick_overruns_total{node="slow"}', values: 0+5x30 }
      - { series: 'throng_tick_duration_seconds_count{node="rare"}', values: 0+600x30 }
      - { series: 'throng_tick_overruns_total{node="rare"}', values: 0+5x30 }
      - { series: 'throng_tick_duration_seconds_count{node="burst"}', values: 0+100x30 }
      - { series: 'throng_tick_overruns_total{node="burst"}', values: 0x14 80x15 }
    alert_rule_test:
      - { alertname: ThrongSlowTicks, eval_time: 2m, exp_alerts: [] }
      - alertname: ThrongSlowTicks
        eval_time: 3m
        exp_alerts:
          - exp_labels: { node: slow, severity: warning }
            exp_annotations: { summary: 5% of the ticks of node slow overrun. }

  - name: degradation alerts through brief steps down, and not for a spike
    interval: 10s
    input_series:
      - { series: 'throng_degradation_level{node="probing"}', values: 2x4 0 2x4 0 2x4 0x10 }
      - { series: 'throng_degradation_level{node="spike"}', values: 0x11 3 0x15 }
      - { series: 'throng_degradation_level{node="calm"}', values: 0x28 }
    alert_rule_test:
      - { alertname: ThrongDegraded, eval_time: 1m55s, exp_alerts: [] }
      - alertname: ThrongDegraded
        eval_time: 2m15s
        exp_alerts:
          - exp_labels: { node: probing, severity: warning }
            exp_annotations: { summary: Node probing is shedding work at level 2. }
      - { alertname: ThrongCombatOnly, eval_time: 2m15s, exp_alerts: [] }
      - { alertname: ThrongDegraded, eval_time: 4m, exp_alerts: [] }

  - name: the top level is critical after a minute
    interval: 10s
    input_series:
      - { series: 'throng_degradation_level{node="a"}', values: 3x10 }
    alert_rule_test:
      - { alertname: ThrongCombatOnly, eval_time: 55s, exp_alerts: [] }
      - alertname: ThrongCombatOnly
        eval_time: 1m
        exp_alerts:
          - exp_labels: { node: a, severity: critical }
            exp_annotations: { summary: On node a only NPCs in combat think. }

  - name: a gateway alerts when it keeps shedding, and sooner when it refuses logins
    interval: 10s
    input_series:
      - { series: 'throng_gateway_degradation_level{instance="full"}', values: 3x4 2 3x10 }
      - { series: 'throng_gateway_degradation_level{instance="busy"}', values: 1x4 0 1x10 }
      - { series: 'throng_gateway_degradation_level{instance="spike"}', values: 0x5 3 0x10 }
    alert_rule_test:
      - { alertname: ThrongLoginsRefused, eval_time: 55s, exp_alerts: [] }
      - alertname: ThrongLoginsRefused
        eval_time: 1m20s
        exp_alerts:
          - exp_labels: { instance: full, severity: critical }
            exp_annotations: { summary: The gateway at full is refusing logins. }
      - { alertname: ThrongGatewayDegraded, eval_time: 1m55s, exp_alerts: [] }
      - alertname: ThrongGatewayDegraded
        eval_time: 2m
        exp_alerts:
          - exp_labels: { instance: full, severity: warning }
            exp_annotations: { summary: The gateway at full is shedding work at level 3. }
          - exp_labels: { instance: busy, severity: warning }
            exp_annotations: { summary: The gateway at busy is shedding work at level 1. }

  - name: unowned regions alert when they stay so, and not during a failover
    interval: 10s
    input_series:
      - { series: throng_regions_unowned, values: 0 8 8 0 0 0 4x6 }
    alert_rule_test:
      - { alertname: ThrongRegionsUnowned, eval_time: 25s, exp_alerts: [] }
      - alertname: ThrongRegionsUnowned
        eval_time: 1m30s
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: 4 regions have no owner. }

  - name: a standby or a takeover is no alert, but two leaders or none are
    interval: 1m
    input_series:
      - { series: 'throng_coordinator_leader{instance="a"}', values: 1 0 1 1 stale }
      - { series: 'throng_coordinator_leader{instance="b"}', values: 0 1 1 1 0 stale }
    alert_rule_test:
      - { alertname: ThrongNoLeader, eval_time: 1m45s, exp_alerts: [] }
      - { alertname: ThrongStaleLeader, eval_time: 2m30s, exp_alerts: [] }
      - alertname: ThrongStaleLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "A coordinator that was replaced cannot reach NATS, so it is no standby." }
      - alertname: ThrongNoLeader
        eval_time: 4m30s
        exp_alerts: &no-leader
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No coordinator leads, so no region can fail over." }
      - { alertname: ThrongNoLeader, eval_time: 6m, exp_alerts: *no-leader }

  - name: a damaged region alerts at once, and other states never
    interval: 10s
    input_series:
      - { series: 'throng_regions{node="a",state="damaged"}', values: 0 0 2 }
      - { series: 'throng_regions{node="a",state="dormant"}', values: 9 9 7 }
    alert_rule_test:
      - { alertname: ThrongRegionDamaged, eval_time: 10s, exp_alerts: [] }
      - alertname: ThrongRegionDamaged
        eval_time: 20s
        exp_alerts:
          - exp_labels: { node: a, severity: critical }
            exp_annotations: { summary: Node a cannot replay the logs of 2 regions. }

  - name: a repair by a node or by a coordinator alerts for an hour
    interval: 1m
    input_series:
      - { series: 'throng_log_repairs_total{node="a"}', values: 0 0 3x130 }
      - { series: throng_coordinator_repairs_total, values: 0x69 1x60 }
    alert_rule_test:
      - { alertname: ThrongStoreLostWrites, eval_time: 1m, exp_alerts: [] }
      - alertname: ThrongStoreLostWrites
        eval_time: 2m
        exp_alerts: &lost-writes
          - exp_labels: { severity: critical }
            exp_annotations: { summary: NATS has lost or changed data that it had acknowledged. }
      - { alertname: ThrongStoreLostWrites, eval_time: 65m, exp_alerts: [] }
      - { alertname: ThrongStoreLostWrites, eval_time: 70m, exp_alerts: *lost-writes }

  - name: one panic alerts at once, and for five minutes
    interval: 10s
    input_series:
      - { series: 'throng_region_panics_total{node="a"}', values: 0 0 1x40 }
    alert_rule_test:
      - { alertname: ThrongRegionPanicked, eval_time: 10s, exp_alerts: [] }
      - alertname: ThrongRegionPanicked
        eval_time: 20s
        exp_alerts:
          - exp_labels: { node: a, severity: warning }
            exp_annotations: { summary: A region on node a has panicked. }
      - { alertname: ThrongRegionPanicked, eval_time: 6m, exp_alerts: [] }

  - name: stuck handoffs alert, and those held up by a failover do not
    interval: 10s
    input_series:
      - { series: 'throng_handoff_wait_seconds{node="stuck"}', values: 0+10x6 }
      - { series: 'throng_handoff_wait_seconds{node="delayed"}', values: 0 0 0 0 2 12 0 }
      - { series: 'throng_handoff_wait_seconds{node="busy"}', values: 0.2x6 }
    alert_rule_test:
      - { alertname: ThrongHandoffsStuck, eval_time: 45s, exp_alerts: [] }
      - alertname: ThrongHandoffsStuck
        eval_time: 50s
        exp_alerts:
          - exp_labels: { node: stuck, severity: warning }
            exp_annotations: { summary: A handoff from node stuck has waited 50s. }

  - name: stalled appends alert, and elections do not
    interval: 10s
    input_series:
      - { series: 'throng_log_append_wait_seconds{node="stalled"}', values: 0+10x4 }
      - { series: 'throng_log_append_wait_seconds{node="electing"}', values: 8x4 }
    alert_rule_test:
      - { alertname: ThrongAppendsStalled, eval_time: 25s, exp_alerts: [] }
      - alertname: ThrongAppendsStalled
        eval_time: 30s
        exp_alerts:
          - exp_labels: { node: stalled, severity: critical }
            exp_annotations: { summary: NATS has not answered node stalled for 30s. }

  - name: a target that stays down alerts, and a restart or another job does not
    interval: 10s
    input_series:
      - { series: 'up{job="coordinator",instance="coordinator:7411"}', values: 0x7 }
      - { series: 'up{job="node",instance="a:7420"}', values: 1 1 1 1 0 0 0 1 }
      - { series: 'up{job="website",instance="b:80"}', values: 0x7 }
    alert_rule_test:
      - { alertname: ThrongTargetDown, eval_time: 55s, exp_alerts: [] }
      - alertname: ThrongTargetDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: coordinator, instance: "coordinator:7411", severity: critical }
            exp_annotations: { summary: "The coordinator at coordinator:7411 does not answer." }

  - name: one game server on any gateway is enough, and none alerts
    interval: 1m
    input_series:
      - { series: 'throng_game_servers{instance="a"}', values: 1 1 1 0 0 1 stale }
      - { series: 'throng_game_servers{instance="b"}', values: 0 0 0 0 0 0 stale }
    alert_rule_test:
      - { alertname: ThrongNoGameServer, eval_time: 2m, exp_alerts: [] }
      - alertname: ThrongNoGameServer
        eval_time: 4m
        exp_alerts: &no-game-server
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No gateway has a game server, so nobody can play." }
      - { alertname: ThrongNoGameServer, eval_time: 5m, exp_alerts: [] }
      # With every gateway gone there are no series at all.
      - { alertname: ThrongNoGameServer, eval_time: 7m, exp_alerts: *no-game-server }
