# The image of the operator and of the runner pods. Build it with `make image IMAGE=…`.
image:
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
# For the chart's own pods. A job names its own in `pod.imagePullSecrets`.
imagePullSecrets: []

# One replica leads; the others stand by.
replicas: 1
resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}

# With postgresql.enabled=false: the Secret, in the release's namespace, that holds the repository's URL.
repository:
  existingSecret: ""
  key: url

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
