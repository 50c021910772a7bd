# docs/operator/monitoring.md says what to do about each.
groups:
  - name: throng
    rules:
      # A share of ticks rather than a time, so that it suits any tick rate.
      - alert: ThrongSlowTicks
        expr: |
          sum by (node) (rate(throng_tick_overruns_total[1m]))
            / sum by (node) (rate(throng_tick_duration_seconds_count[1m])) > 0.01
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ticks of node {{ $labels.node }} overrun."

      # An overloaded node tries a lower level now and then, which must not start the wait again.
      - alert: ThrongDegraded
        expr: max by (node) (max_over_time(throng_degradation_level[30s])) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Node {{ $labels.node }} is shedding work at level {{ $value }}.

      - alert: ThrongCombatOnly
        expr: max by (node) (max_over_time(throng_degradation_level[30s])) == 3
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: On node {{ $labels.node }} only NPCs in combat think.

      - alert: ThrongGatewayDegraded
        expr: max by (instance) (max_over_time(throng_gateway_degradation_level[30s])) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The gateway at {{ $labels.instance }} is shedding work at level {{ $value }}.

      - alert: ThrongLoginsRefused
        expr: max by (instance) (max_over_time(throng_gateway_degradation_level[30s])) == 3
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The gateway at {{ $labels.instance }} is refusing logins.

      - alert: ThrongRegionsUnowned
        expr: max(throng_regions_unowned) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} regions have no owner."

      # Without a leader nobody counts unowned regions, so the alert above is silent.
      - alert: ThrongNoLeader
        expr: (sum(throng_coordinator_leader) or vector(0)) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: No coordinator leads, so no region can fail over.

      - alert: ThrongStaleLeader
        expr: sum(throng_coordinator_leader) > 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: A coordinator that was replaced cannot reach NATS, so it is no standby.

      - alert: ThrongRegionDamaged
        expr: max by (node) (throng_regions{state="damaged"}) > 0
        labels: { severity: critical }
        annotations:
          summary: Node {{ $labels.node }} cannot replay the logs of {{ $value }} regions.

      - alert: ThrongStoreLostWrites
        expr: |
          sum(increase(throng_log_repairs_total[1h])) > 0 or sum(increase(throng_coordinator_repairs_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: NATS has lost or changed data that it had acknowledged.

      - alert: ThrongRegionPanicked
        expr: sum by (node) (increase(throng_region_panics_total[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A region on node {{ $labels.node }} has panicked.

      # NATS stalls appends, and so handoffs, for up to 8 s while it elects a leader.
      - alert: ThrongHandoffsStuck
        expr: max by (node) (throng_handoff_wait_seconds) > 10
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: A handoff from node {{ $labels.node }} has waited {{ $value | humanizeDuration }}.

      - alert: ThrongAppendsStalled
        expr: max by (node) (throng_log_append_wait_seconds) > 10
        for: 10s
        labels: { severity: critical }
        annotations:
          summary: NATS has not answered node {{ $labels.node }} for {{ $value | humanizeDuration }}.

      # A node that has gone leaves DNS, and so is not a target that is down. Its regions are what matters.
      - alert: ThrongTargetDown
        expr: up{job=~"coordinator|node|gateway"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.job }} at {{ $labels.instance }} does not answer.

      - alert: ThrongNoGameServer
        expr: (sum(throng_game_servers) or vector(0)) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No gateway has a game server, so nobody can play.
