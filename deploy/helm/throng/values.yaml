# docs/operator/kubernetes.md explains these.

# Built from deploy/Dockerfile. Give each build a tag of its own, so that an upgrade replaces the pods.
image: throng:local
# The names of the Secrets that hold your registry's credentials.
imagePullSecrets: []
# The log filter, such as debug.
log: info

# Give one of these. With neither, the cluster runs the demo.
world:
  # An image that has `cp`, and the world in /world.
  image: ""
  # A ConfigMap of the world's files, for a world of at most 1 MiB with no subdirectories.
  configMap: ""

# The names of Secrets of your own. The chart generates each that is not named, once.
# Name all three if the chart is rendered without the cluster, as by Argo CD or `helm template`.
existingSecrets:
  # With the key `secret`.
  cluster: ""
  # With the key `token`, of letters and digits.
  nats: ""
  # With the keys `ca.crt`, `tls.crt` and `tls.key`.
  tls: ""

# Who may connect from inside Kubernetes. Each is a list of NetworkPolicy peers.
access:
  # To the game API.
  gameServers:
    - podSelector:
        matchLabels: { throng/game-server: "true" }
  # To /join, WebSocket clients and the viewer: your HTTPS proxy or your backend.
  join: []
  # To the coordinators' gRPC, the viewer's overlays and every /metrics.
  operators: []

# Stops everything but NATS, and starts a pod for `throng migrate`, `rekey` and `recover-state`.
stopped: false

# Each of the five services below also takes `nodeSelector` and `tolerations`.
nats:
  # Not 2.10: a server of 2.10.27 sometimes starts unable to send Raft messages, and stays so until it restarts.
  image: nats:2.15.1-alpine
  # `2m` is faster, but a power cut on even one server can then lose acknowledged writes.
  syncInterval: always
  # For each of the three servers. Kubernetes does not let an upgrade change these two.
  storageSize: 10Gi
  storageClass: ""
  resources:
    requests: { cpu: 250m, memory: 512Mi }

coordinator:
  # One leads, and the rest stand by.
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }

node:
  # Make them equal for a fixed number.
  minReplicas: 2
  maxReplicas: 8
  # `cpu` is the share of the CPU request in use. `tick` is the share of the period that a tick takes.
  scaleOn: cpu
  # Under 40%, a node has room for the regions of one that dies.
  targetPercent: 35
  resources:
    # A node runs one thread for each core that it requests.
    requests: { cpu: 2, memory: 1Gi }

gateway:
  replicas: 2
  # Whoever reaches /join may play without a ticket from your backend.
  guests: false
  # Other origins whose pages may connect, such as https://play.example.com.
  allowOrigins: []
  # Each gateway has a UDP Service of its own. In `host` and `annotations`, {index} is the gateway's number, from 0.
  udp:
    # Or LoadBalancer.
    type: NodePort
    # The first gateway's port. Each further gateway takes the next.
    port: 30401
    # The name or IPv4 address that players use. By default, the address of the gateway's machine.
    host: ""
    annotations: {}
  resources:
    requests: { cpu: 500m, memory: 256Mi }

# The stock game server. Turn it off when you run your own.
referee:
  enabled: true
  resources:
    requests: { cpu: 100m, memory: 128Mi }

# A PodMonitor and the alerts, for the Prometheus Operator.
monitoring:
  enabled: false
  # Where Prometheus runs. Its pods may then reach every /metrics.
  namespace: monitoring
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
