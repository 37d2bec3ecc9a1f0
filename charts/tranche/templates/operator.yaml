{{- $volumes := .Values.extraVolumes }}
{{- $mounts := .Values.extraVolumeMounts }}
{{- $ca := .Values.repository.ca }}
{{- $hasCa := or $ca.secret $ca.configMap }}
{{- if $hasCa }}
{{- if or .Values.postgresql.enabled (and $ca.secret $ca.configMap) }}
{{- fail "repository.ca takes either secret or configMap, and is used only with postgresql.enabled=false" }}
{{- end }}
{{- $items := list (dict "key" $ca.key "path" "ca.crt") }}
{{- $source := ternary (dict "configMap" (dict "name" $ca.configMap "items" $items)) (dict "secret" (dict "secretName" $ca.secret "items" $items)) (empty $ca.secret) }}
{{- $volumes = append $volumes (set $source "name" "repository-ca") }}
{{- $mounts = append $mounts (dict "name" "repository-ca" "mountPath" "/var/run/tranche-repository" "readOnly" true) }}
{{- end }}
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
      labels: {{- merge (include "tranche.labels" (list . "operator") | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "kubectl.kubernetes.io/default-container" "operator") .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: tranche-operator
      enableServiceLinks: false
      {{- include "tranche.placement" (list . .Values) | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tranche.selector" (list $ "operator") | nindent 14 }}
        {{- end }}
      {{- include "tranche.passwordContainer" . | nindent 6 }}
      containers:
        - name: operator
          image: {{ include "tranche.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [tranche-operator]
          ports:
            - {name: metrics, containerPort: 8080}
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
            {{- if $hasCa }}
            - {name: PGSSLMODE, value: verify-full}
            - {name: PGSSLROOTCERT, value: /var/run/tranche-repository/ca.crt}
            {{- end }}
            {{- if include "tranche.isOpenShift" . }}
            - {name: TRANCHE_ASSIGNED_IDS, value: "true"}
            {{- end }}
            - name: TRANCHE_RUNNER_IMAGE
              value: {{ include "tranche.image" . | quote }}
            - name: TRANCHE_RUNNER_PULL_POLICY
              value: {{ .Values.image.pullPolicy }}
            - name: TRANCHE_LOG_FORMAT
              value: {{ .Values.logFormat }}
            {{- with .Values.namespaces }}
            - name: TRANCHE_NAMESPACES
              value: {{ join "," . | quote }}
            {{- end }}
            {{- with .Values.maxRunning }}
            - name: TRANCHE_MAX_RUNNING
              value: {{ int . | quote }}
            {{- end }}
            {{- with .Values.maxRunningPerNamespace }}
            - name: TRANCHE_MAX_RUNNING_PER_NAMESPACE
              value: {{ int . | quote }}
            {{- end }}
            {{- with .Values.retention }}
            - name: TRANCHE_RETENTION
              value: {{ quote . }}
            {{- end }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- with $mounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 6
          # A standby takes over from a frozen leader long before this, so it can be patient with a loaded node.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 15
            failureThreshold: 12
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "tranche.containerSecurity" . | nindent 12 }}
      {{- with $volumes }}
      volumes: {{ toJson . }}
      {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tranche-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tranche.labels" (list . "operator") | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tranche.selector" (list . "operator") | nindent 6 }}
{{- end }}
