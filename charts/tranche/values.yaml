# The image of the operator and of the runner pods. Build it with `make image IMAGE=…`.
image:
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
# For the chart's own pods. A job names its own in `pod.imagePullSecrets`.
imagePullSecrets: []

# One replica leads; the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
serviceAccount:
  annotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Leaves the user and the groups of all pods to the cluster: true, false, or auto for wherever OpenShift's API is.
openShift: auto
# Who may reach the port from which `kubectl tranche` reads records. It shows nothing without a namespace's Secret.
records:
  # All authenticated users: true, false, or auto for everywhere but GKE, which refuses that.
  everyone: auto
  # Others, as in a RoleBinding.
  subjects: []

# The namespaces whose jobs are run, which must exist. The operator then has rights in no others. All if empty.
namespaces: []
# The most runner and worker pods at once. Further instances wait, and namespaces take turns. If 0, as many as the
# repository has connections for.
maxRunning: 0
# The most of those in one namespace. If 0, three quarters.
maxRunningPerNamespace: 0
# How long the executions and skips of a completed or abandoned instance are kept, such as 90d. For ever if empty.
retention: ""
# Of the operator and the runner pods: text or json.
logFormat: text

monitoring:
  # These two need the Prometheus Operator's CRDs. `labels` are for its selectors.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
    stalledAfterSeconds: 1800
    overdueAfterSeconds: 3600
  # A ConfigMap, which Grafana's sidecar finds by its label.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# Limits who may connect to the chart's pods.
networkPolicy:
  enabled: false
  # Who may reach the metrics, as NetworkPolicy peers. Anyone if empty.
  metricsFrom: []
  # Who may reach the records that `kubectl tranche` reads: the API server's addresses. Anyone if empty.
  recordsFrom: []
  # Who may reach the bundled PostgreSQL, beside the operator and the runner pods.
  postgresqlFrom: []

# With postgresql.enabled=false: the Secret, in the release's namespace, that holds the repository's URL.
repository:
  existingSecret: ""
  key: url
  # The Secret or the ConfigMap there with the authorities by which the operator and all runners verify its server.
  ca:
    secret: ""
    configMap: ""
    key: ca.crt

# The bundled repository.
postgresql:
  enabled: true
  image: docker.io/library/postgres:17
  # A Secret whose key `password` is used in place of a generated one. It goes into a URL as it is,
  # so keep to letters and digits.
  existingSecret: ""
  maxConnections: 200
  storage:
    size: 8Gi
    # The cluster's default class if empty.
    className: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
