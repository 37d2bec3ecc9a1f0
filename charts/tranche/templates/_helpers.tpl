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

{{/*
Takes (list $ VALUES), where those hold nodeSelector, tolerations and affinity. The API server drops an empty list, and
Argo CD would take that for a difference.
*/}}
{{- define "tranche.placement" -}}
affinity: {{ toJson (last .).affinity }}
{{- range $name, $value := merge (pick (last .) "nodeSelector" "tolerations") (pick (first .).Values "imagePullSecrets") }}
{{- with $value }}
{{ $name }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Whether the cluster assigns each pod its user and groups, and refuses any others. */}}
{{- define "tranche.isOpenShift" -}}
{{- $setting := toString .Values.openShift }}
{{- if or (eq $setting "true") (and (eq $setting "auto") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}true{{ end }}
{{- end }}

{{/* Whether every user may reach the records' port. GKE refuses a binding to all users. */}}
{{- define "tranche.opensRecords" -}}
{{- $setting := toString .Values.records.everyone }}
{{- if or (eq $setting "true") (and (eq $setting "auto") (not (contains "gke" .Capabilities.KubeVersion.Version))) }}true{{ end }}
{{- end }}

{{- define "tranche.passwordVariable" -}}
- name: TRANCHE_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ .Values.postgresql.existingSecret | default "tranche-postgresql" | quote }}
      key: password
{{- end }}
