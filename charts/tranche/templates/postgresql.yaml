{{- if .Values.postgresql.enabled }}
{{- $values := .Values.postgresql }}
{{- $labels := include "tranche.labels" (list . "postgresql") }}
{{- $selector := include "tranche.selector" (list . "postgresql") }}
{{- $hasAssignedIds := include "tranche.isOpenShift" . }}
apiVersion: v1
kind: Service
metadata:
  name: tranche-postgresql
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tranche-postgresql
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: tranche-postgresql
  replicas: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      {{- /* No version label here: upgrading Tranche should not restart its database. */}}
      labels: {{- $selector | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- include "tranche.placement" (list . $values) | nindent 6 }}
      securityContext:
        fsGroupChangePolicy: OnRootMismatch
      {{- if not $hasAssignedIds }}
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
      {{- else }}
      # initdb and the superuser's login need a name for the user that the pod is given.
      initContainers:
        - name: user
          image: {{ $values.image | quote }}
          command: [sh, -c, 'echo "postgres:x:`id -u`:`id -g`::/tmp:/bin/sh" > /tmp/passwd']
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext: {{- include "tranche.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      {{- end }}
      containers:
        - name: postgresql
          image: {{ $values.image | quote }}
          command:
            - sh
            - -c
            - |
              {{- .Files.Get "files/start-postgresql.sh" | trim | nindent 14 }}
            - start-postgresql
          args:
            - --max_connections={{ int $values.maxConnections }}
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - {name: PGHOST, value: /tmp}
            {{- include "tranche.passwordVariable" . | nindent 12 }}
          ports:
            - {name: postgresql, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --quiet]}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml $values.resources | nindent 12 }}
          securityContext: {{- include "tranche.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: tmp, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- if $hasAssignedIds }}
            - {name: tmp, mountPath: /etc/passwd, subPath: passwd, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $values.storage.size | quote }}}
{{- end }}
