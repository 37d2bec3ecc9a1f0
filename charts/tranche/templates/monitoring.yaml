{{- $labels := include "tranche.labels" (list . "metrics") | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  name: tranche-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  # Each replica is scraped by itself: only the leader tells of jobs.
  clusterIP: None
  selector: {{- include "tranche.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: tranche
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tranche.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
      # Keeps `namespace` the job's, not the operator's.
      honorLabels: true
{{- end }}
{{- end }}
{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tranche-dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict .labels $labels | toYaml | nindent 4 }}
data:
  tranche.json: {{ $.Files.Get "files/dashboard.json" | mustFromJson | toJson | quote }}
{{- end }}
{{- end }}
