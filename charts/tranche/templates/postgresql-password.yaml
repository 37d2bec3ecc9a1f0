{{- if include "tranche.makesPassword" . }}
{{- $labels := include "tranche.labels" (list . "operator") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tranche-password
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tranche-postgresql]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tranche-password
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tranche-password}
subjects:
  - {kind: ServiceAccount, name: tranche-operator, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
