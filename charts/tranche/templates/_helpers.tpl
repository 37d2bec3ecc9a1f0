{{/* Names are fixed, because a cluster has one operator. These two take (list $ COMPONENT). */}}
{{- define "tranche.selector" -}}
app.kubernetes.io/name: tranche
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tranche.labels" -}}
{{ include "tranche.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "tranche.image" -}}
{{- $repository := required "set image.repository to an image built with `make image`" .Values.image.repository -}}
{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* What the restricted Pod Security level asks of a container, and a read-only root. */}}
{{- define "tranche.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
runAsNonRoot: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Takes the values that hold nodeSelector, tolerations and affinity. */}}
{{- define "tranche.placement" -}}
{{ pick . "nodeSelector" "tolerations" "affinity" | toYaml }}
{{- end }}

{{- define "tranche.passwordVariable" -}}
- name: TRANCHE_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.postgresql.existingSecret | default "tranche-postgresql" | quote }}
      key: password
{{- end }}
