# One machine's part of a cluster that spans several. Its .env says which part: see example.env and docs/operator/operating.md.

x-service: &service
  restart: unless-stopped
  # Machines reach each other by their own addresses.
  network_mode: host
  user: "10001:10001"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A node takes up to 25 s to hand over or store its regions.
  stop_grace_period: 30s
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-after-credentials: &after-credentials
  credentials: { condition: service_completed_successfully }

x-probe: &probe
  interval: 3s
  timeout: 3s
  retries: 5
  start_period: 2m

x-throng: &throng
  <<: *service
  image: ${THRONG_IMAGE:-throng:local}
  healthcheck:
    <<: *probe
    test: wget -q -O - "http://$$THRONG_HTTP/readyz"
  volumes:
    - tls:/secrets/tls:ro
  depends_on: *after-credentials

x-cluster-environment: &cluster-environment
  THRONG_SECRET: ${THRONG_SECRET:?see example.env}
  THRONG_NATS: nats://${NATS_TOKEN:?see example.env}@${NATS_IP_1:?see example.env}:4222,nats://${NATS_IP_2:?see example.env}:4222,nats://${NATS_IP_3:?see example.env}:4222
  THRONG_REPLICAS: "3"
  THRONG_COORDINATOR: https://${COORDINATOR_IP_1:?see example.env}:7410,https://${COORDINATOR_IP_2:?see example.env}:7410
  THRONG_NATS_CA: /secrets/tls/ca.pem
  THRONG_TLS_CA: /secrets/tls/ca.pem
  THRONG_TLS_CERT: /secrets/tls/cert.pem
  THRONG_TLS_KEY: /secrets/tls/key.pem
  THRONG_LOG:

services:
  # Hands each service its certificate or key, and exits.
  credentials:
    <<: *service
    image: ${THRONG_IMAGE:-throng:local}
    entrypoint: [install-credentials]
    restart: "no"
    network_mode: none
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE]
    environment:
      THRONG_SECRET: ${THRONG_SECRET}
    volumes:
      - ${TLS_DIR:-./tls}:/tls:ro
      - tls:/secrets/tls
      - game-key:/secrets/game
      # Mounting it here gives it to the user that NATS runs as.
      - nats-data:/nats-data

  nats:
    <<: *service
    profiles: [nats]
    # Not 2.10: a server of 2.10.27 sometimes starts unable to send Raft messages, and stays so until it restarts.
    image: ${NATS_IMAGE:-nats:2.15.1-alpine}
    command: [nats-server, --config, /etc/nats/cluster.conf]
    # NATS parses these as it does its file, so strings need quotes.
    environment:
      NATS_HOST: '"${PRIVATE_IP:?see example.env}"'
      NATS_TOKEN: '"${NATS_TOKEN}"'
      NATS_ROUTE_1: '"nats://route:${NATS_TOKEN}@${NATS_IP_1}:6222"'
      NATS_ROUTE_2: '"nats://route:${NATS_TOKEN}@${NATS_IP_2}:6222"'
      NATS_ROUTE_3: '"nats://route:${NATS_TOKEN}@${NATS_IP_3}:6222"'
      NATS_SYNC_INTERVAL: '"${NATS_SYNC_INTERVAL:-always}"'
    volumes:
      - ../nats/cluster.conf:/etc/nats/cluster.conf:ro
      - tls:/secrets/tls:ro
      - nats-data:/nats-data
    healthcheck:
      <<: *probe
      test: wget -q -O - http://${PRIVATE_IP}:8222/healthz
    depends_on: *after-credentials

  coordinator:
    <<: *throng
    profiles: [coordinator]
    command: [coordinator, --world, /world]
    environment:
      <<: *cluster-environment
      THRONG_GRPC: ${PRIVATE_IP}:7410
      THRONG_HTTP: ${PRIVATE_IP}:7411
    volumes:
      - tls:/secrets/tls:ro
      - { type: bind, source: "${THRONG_WORLD:-../../worlds/demo}", target: /world, read_only: true }

  node:
    <<: *throng
    profiles: [node]
    command: [node]
    environment:
      <<: *cluster-environment
      THRONG_HTTP: ${PRIVATE_IP}:7420
      THRONG_NAME:
      THRONG_THREADS:

  gateway:
    <<: *throng
    profiles: [gateway]
    command: [gateway]
    environment:
      <<: *cluster-environment
      THRONG_UDP: ${CLIENT_ADDRESS:-0.0.0.0:7401}
      THRONG_ADVERTISE:
      THRONG_GRPC: ${PRIVATE_IP}:7402
      THRONG_HTTP: ${PRIVATE_IP}:7400
      # For players. Point your HTTPS proxy here.
      THRONG_PUBLIC_HTTP: ${PRIVATE_IP}:7408
      THRONG_ALLOW_ORIGIN:

  # Run it beside one gateway.
  referee:
    <<: *throng
    profiles: [referee]
    command: [referee]
    environment:
      THRONG_GAME_KEY_FILE: /secrets/game/key
      THRONG_TLS_CA: /secrets/game/ca.pem
      THRONG_GATEWAY: https://${PRIVATE_IP}:7402
      THRONG_HTTP: ${PRIVATE_IP}:7430
      THRONG_LOG:
    volumes:
      - game-key:/secrets/game:ro

volumes:
  tls:
  game-key:
  nats-data:
