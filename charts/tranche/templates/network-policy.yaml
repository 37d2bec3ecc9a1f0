{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tranche-operator
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "tranche.labels" (list $ "operator") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tranche.selector" (list $ "operator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $peers := dict "8080" .metricsFrom "8081" .recordsFrom }}
    - ports: [{protocol: TCP, port: {{ $port }}}]
      {{- with $peers }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- if $.Values.postgresql.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tranche-postgresql
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "tranche.labels" (list $ "postgresql") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tranche.selector" (list $ "postgresql") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{protocol: TCP, port: 5432}]
      from:
        - podSelector:
            matchLabels: {{- include "tranche.selector" (list $ "operator") | nindent 14 }}
        - podSelector:
            matchExpressions: [{key: tranche.dev/execution, operator: Exists}]
          {{- if $.Values.namespaces }}
          {{- /* The runners of a namespace that is taken off the list must be able to finish. */}}
          {{- $namespaces := $.Values.namespaces }}
          {{- if $.Capabilities.APIVersions.Has "tranche.dev/v1alpha1/JobInstance" }}
          {{- range (lookup "tranche.dev/v1alpha1" "JobInstance" "" "").items }}
          {{- if has (dig "status" "phase" "" .) (list "Running" "Stopping") }}
          {{- $namespaces = append $namespaces .metadata.namespace | uniq }}
          {{- end }}
          {{- end }}
          {{- end }}
          namespaceSelector:
            matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $namespaces }}}]
          {{- else }}
          namespaceSelector: {}
          {{- end }}
        {{- range .postgresqlFrom }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
{{- end }}
