# A whole cluster on one machine. docs/operator/operating.md explains it, and every variable.

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-probe: &probe
  interval: 3s
  timeout: 3s
  retries: 5
  start_period: 2m

x-throng: &throng
  <<: *service
  image: ${THRONG_IMAGE:-throng:local}
  # The secrets service builds or pulls it, once for all.
  pull_policy: never
  read_only: true
  volumes:
    - cluster-secret:/secrets/cluster:ro
    - nats-token:/secrets/nats:ro
  healthcheck:
    <<: *probe
    test: wget -q -O - "http://127.0.0.1:$${THRONG_HTTP##*:}/readyz"
  # Also the order of stopping, reversed: nodes store their regions while NATS still runs.
  depends_on:
    coordinator: { condition: service_healthy }

x-cluster-environment: &cluster-environment
  THRONG_SECRET_FILE: /secrets/cluster/secret
  THRONG_NATS: nats://nats:4222
  THRONG_NATS_TOKEN_FILE: /secrets/nats/token
  THRONG_COORDINATOR: http://coordinator:7410
  THRONG_LOG:

x-gateway: &gateway
  <<: *throng
  command: [gateway]
  networks:
    default:
      # Prometheus finds every gateway under this name.
      aliases: [gateways]

services:
  secrets:
    <<: *service
    image: ${THRONG_IMAGE:-throng:local}
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: [RUST_IMAGE, BUSYBOX_IMAGE]
    entrypoint: [make-secrets]
    restart: "no"
    read_only: true
    network_mode: none
    volumes:
      - cluster-secret:/secrets/cluster
      - nats-token:/secrets/nats
      - grafana-password:/secrets/grafana
      - game-key:/secrets/game
      - ticket-key:/secrets/ticket
      # Mounting it here gives it to the user that NATS runs as.
      - nats-data:/nats-data

  nats:
    <<: *service
    image: ${NATS_IMAGE:-nats:2.10.29-alpine}
    user: "10001:10001"
    read_only: true
    entrypoint: [sh, -ec]
    command:
      - NATS_TOKEN=$$(cat /secrets/nats/token); export NATS_TOKEN; exec nats-server --config /etc/nats/single.conf
    environment:
      NATS_SYNC_INTERVAL: '"${NATS_SYNC_INTERVAL:-always}"'
    volumes:
      - ./nats/single.conf:/etc/nats/single.conf:ro
      - nats-token:/secrets/nats:ro
      - nats-data:/nats-data
    healthcheck:
      <<: *probe
      test: wget -q -O - http://127.0.0.1:8222/healthz
    stop_grace_period: 30s
    depends_on:
      secrets: { condition: service_completed_successfully }

  coordinator:
    <<: *throng
    command: [coordinator, --world, /world]
    environment:
      <<: *cluster-environment
      THRONG_GRPC: 0.0.0.0:7410
      THRONG_HTTP: 0.0.0.0:7411
    volumes:
      - cluster-secret:/secrets/cluster:ro
      - nats-token:/secrets/nats:ro
      - { type: bind, source: "${THRONG_WORLD:-../worlds/demo}", target: /world, read_only: true }
    depends_on:
      nats: { condition: service_healthy }

  node:
    <<: *throng
    command: [node]
    scale: ${THRONG_NODES:-2}
    environment:
      <<: *cluster-environment
      THRONG_HTTP: 0.0.0.0:7420
      THRONG_THREADS:
    # A node takes up to 25 s to hand over or store its regions.
    stop_grace_period: 30s

  gateway:
    <<: *gateway
    environment:
      <<: *cluster-environment
      # The same port inside and out, since /join tells clients the one inside.
      THRONG_UDP: 0.0.0.0:${CLIENT_PORT:-7401}
      THRONG_GRPC: 0.0.0.0:7402
      THRONG_HTTP: 0.0.0.0:7400
      THRONG_PUBLIC_HTTP: 0.0.0.0:7408
      # Whoever can reach JOIN_ADDRESS can play. Turn it off before opening that address to strangers.
      THRONG_GUESTS: ${THRONG_GUESTS:-true}
      THRONG_ALLOW_ORIGIN:
    ports:
      - ${CLIENT_PORT:-7401}:${CLIENT_PORT:-7401}/udp
      - ${JOIN_ADDRESS:-127.0.0.1:7400}:7408
      - ${ADMIN_ADDRESS:-127.0.0.1:7409}:7400
      - ${GAME_ADDRESS:-127.0.0.1:7402}:7402

  # Each gateway needs ports of its own, so they are separate services and not replicas.
  gateway-2:
    <<: *gateway
    profiles: [gateway-2]
    environment:
      <<: *cluster-environment
      THRONG_UDP: 0.0.0.0:${CLIENT_PORT_2:-7404}
      THRONG_GRPC: 0.0.0.0:7402
      THRONG_HTTP: 0.0.0.0:7400
      THRONG_PUBLIC_HTTP: 0.0.0.0:7408
      THRONG_ALLOW_ORIGIN:
    ports:
      - ${CLIENT_PORT_2:-7404}:${CLIENT_PORT_2:-7404}/udp
      - ${JOIN_ADDRESS_2:-127.0.0.1:7403}:7408

  referee:
    <<: *throng
    command: [referee]
    scale: ${REFEREES:-1}
    environment:
      THRONG_GAME_KEY_FILE: /secrets/game/key
      THRONG_GATEWAY: http://gateway:7402
      THRONG_HTTP: 127.0.0.1:7430
      THRONG_LOG:
    volumes:
      - game-key:/secrets/game:ro
    depends_on:
      gateway: { condition: service_healthy }

  bots:
    <<: *throng
    profiles: [bots]
    command: [bots, --json]
    environment:
      THRONG_TICKET_KEY_FILE: /secrets/ticket/key
      THRONG_JOIN: http://gateway:7408
      THRONG_COUNT: ${THRONG_BOTS:-50}
      THRONG_LOG:
    volumes:
      - ticket-key:/secrets/ticket:ro
    # They serve nothing to probe.
    healthcheck: { disable: true }
    depends_on:
      gateway: { condition: service_healthy }

  prometheus:
    <<: *service
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=15d
      - --storage.tsdb.retention.size=2GB
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    ports:
      - ${PROMETHEUS_ADDRESS:-127.0.0.1:9090}:9090
    healthcheck:
      <<: *probe
      test: wget -q -O - http://127.0.0.1:9090/-/ready

  grafana:
    <<: *service
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.3.1}
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_AUTH_ANONYMOUS_ENABLED: "false"
      GF_USERS_ALLOW_SIGN_UP: "false"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/throng.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-password:/secrets/grafana:ro
      - grafana-data:/var/lib/grafana
    ports:
      - ${GRAFANA_ADDRESS:-127.0.0.1:3000}:3000
    healthcheck:
      <<: *probe
      test: wget -q -O - http://127.0.0.1:3000/api/health
    depends_on:
      secrets: { condition: service_completed_successfully }

volumes:
  cluster-secret:
  nats-token:
  grafana-password:
  game-key:
  ticket-key:
  nats-data:
  prometheus-data:
  grafana-data:
