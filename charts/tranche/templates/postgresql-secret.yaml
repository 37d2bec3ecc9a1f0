{{- if and .Values.postgresql.enabled (not .Values.postgresql.existingSecret) }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace "tranche-postgresql" }}
apiVersion: v1
kind: Secret
metadata:
  name: tranche-postgresql
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tranche.labels" (list . "postgresql") | nindent 4 }}
  annotations:
    # It outlives the release, as the volume does.
    helm.sh/resource-policy: keep
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $installed | quote }}
{{- end }}
