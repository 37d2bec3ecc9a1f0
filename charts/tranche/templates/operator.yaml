apiVersion: apps/v1
kind: Deployment
metadata:
  name: tranche-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tranche.labels" (list . "operator") | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "tranche.selector" (list . "operator") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tranche.labels" (list . "operator") | nindent 8 }}
    spec:
      serviceAccountName: tranche-operator
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      {{- include "tranche.placement" .Values | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "tranche.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [tranche-operator]
          ports:
            - {name: records, containerPort: 8081}
          env:
            {{- if .Values.postgresql.enabled }}
            {{- if .Values.repository.existingSecret }}
            {{- fail "repository.existingSecret is used only with postgresql.enabled=false" }}
            {{- end }}
            {{- include "tranche.passwordVariable" . | nindent 12 }}
            - name: TRANCHE_REPOSITORY
              value: postgres://tranche:$(TRANCHE_PASSWORD)@tranche-postgresql.{{ .Release.Namespace }}.svc:5432/tranche
            {{- else }}
            - name: TRANCHE_REPOSITORY
              valueFrom:
                secretKeyRef:
                  name: {{ required "with postgresql.enabled=false, set repository.existingSecret" .Values.repository.existingSecret | quote }}
                  key: {{ .Values.repository.key | quote }}
            {{- end }}
            - name: TRANCHE_RUNNER_IMAGE
              value: {{ include "tranche.image" . | quote }}
            - name: TRANCHE_RUNNER_PULL_POLICY
              value: {{ .Values.image.pullPolicy }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "tranche.containerSecurity" . | nindent 12 }}
