# One machine's part of a cluster that spans several. Its .env says which part: see example.env and docs/operating.md.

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

x-cluster-environment: &cluster-environment
  THRONG_SECRET: ${THRONG_SECRET:?see example.env}
  THRONG_NATS: nats://${NATS_TOKEN:?see example.env}@${NATS_IP_1:?see example.env}:4222,nats://${NATS_IP_2:?see example.env}:4222,nats://${NATS_IP_3:?see example.env}:4222
  THRONG_REPLICAS: "3"
  THRONG_COORDINATOR: http://${COORDINATOR_IP_1:?see example.env}:7410,http://${COORDINATOR_IP_2:?see example.env}:7410
  THRONG_LOG:

services:
  # Mounting the new volume in this image gives it to the user that NATS runs as.
  nats-volume:
    <<: *service
    profiles: [nats]
    image: ${THRONG_IMAGE:-throng:local}
    entrypoint: ["true"]
    restart: "no"
    volumes:
      - nats-data:/nats-data

  nats:
    <<: *service
    profiles: [nats]
    image: ${NATS_IMAGE:-nats:2.10.29-alpine}
    command: [nats-server, --config, /etc/nats/cluster.conf]
    # NATS parses these as it does its file, so strings need quotes.
    environment:
      NATS_HOST: '"${PRIVATE_IP:?see example.env}"'
      NATS_TOKEN: '"${NATS_TOKEN}"'
      NATS_ROUTE_1: '"nats://route:${NATS_TOKEN}@${NATS_IP_1}:6222"'
      NATS_ROUTE_2: '"nats://route:${NATS_TOKEN}@${NATS_IP_2}:6222"'
      NATS_ROUTE_3: '"nats://route:${NATS_TOKEN}@${NATS_IP_3}:6222"'
      NATS_SYNC_INTERVAL: '"${NATS_SYNC_INTERVAL:-2m}"'
    volumes:
      - ../nats/cluster.conf:/etc/nats/cluster.conf:ro
      - nats-data:/nats-data
    healthcheck:
      <<: *probe
      test: wget -q -O - http://${PRIVATE_IP}:8222/healthz
    depends_on:
      nats-volume: { condition: service_completed_successfully }

  coordinator:
    <<: *throng
    profiles: [coordinator]
    command: [coordinator, --world, /world]
    environment:
      <<: *cluster-environment
      THRONG_GRPC: ${PRIVATE_IP}:7410
      THRONG_HTTP: ${PRIVATE_IP}:7411
    volumes:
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

  # Run it beside one gateway.
  referee:
    <<: *throng
    profiles: [referee]
    command: [referee]
    environment:
      THRONG_SECRET: ${THRONG_SECRET}
      THRONG_GATEWAY: http://${PRIVATE_IP}:7402
      THRONG_HTTP: ${PRIVATE_IP}:7430
      THRONG_LOG:

volumes:
  nats-data:
