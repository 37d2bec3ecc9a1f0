{{- /* `kubectl tranche` reads a namespace's records here, through the API server. */ -}}
{{- $labels := include "tranche.labels" (list . "records") -}}
apiVersion: v1
kind: Service
metadata:
  name: tranche-records
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- include "tranche.selector" (list . "operator") | nindent 4 }}
  ports:
    - {name: records, port: 8081, targetPort: records}
---
# This grants no record: the operator answers only to the login in a namespace's Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tranche-records
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["tranche-records:records"]
    verbs: [get]
{{- $subjects := .Values.records.subjects }}
{{- if include "tranche.opensRecords" . }}
{{- $subjects = append $subjects (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated") }}
{{- end }}
{{- if $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tranche-records
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tranche-records}
subjects: {{ toJson $subjects }}
{{- end }}
