{{/*
The bundled PostgreSQL's password is made in the cluster, so that what the chart renders holds no secret and is the
same every time: `helm template`, Argo CD and install.yaml cannot look up an earlier one.
*/}}
{{- define "tranche.makesPassword" -}}
{{- if and .Values.postgresql.enabled (not .Values.postgresql.existingSecret) }}true{{ end }}
{{- end }}

{{- define "tranche.passwordContainer" -}}
{{- if include "tranche.makesPassword" . -}}
initContainers:
  - name: password
    image: {{ include "tranche.image" . | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command: [tranche-operator, ensure-password, tranche-postgresql]
    resources: {{- toYaml .Values.resources | nindent 6 }}
    securityContext: {{- include "tranche.containerSecurity" . | nindent 6 }}
{{- end }}
{{- end }}
