# Values that turn on every optional part of the chart.
namespaces: [payments, ledger]
retention: 90d
logFormat: json
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  alerts: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  recordsFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]
  postgresqlFrom: [{podSelector: {matchLabels: {app: backup}}}]
