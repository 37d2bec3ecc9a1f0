{{- $labels := include "tranche.labels" (list . "operator") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tranche-operator
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- /* A Role in each namespace that is named, or else one ClusterRole. */}}
{{- $kind := ternary "ClusterRole" "Role" (empty .Values.namespaces) }}
{{- range $namespace := .Values.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: tranche-operator
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [tranche.dev]
    resources: [batchjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [tranche.dev]
    resources: [jobinstances]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [tranche.dev]
    resources: [batchjobs/status, jobinstances/status]
    verbs: [patch]
  - apiGroups: [tranche.dev]
    resources: [batchjobs/finalizers, jobinstances/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  # Only an Event tells why a pod's volume cannot be mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # A name restricts `create` only in a server-side apply, so that is how this Secret must be written.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tranche-repository]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: tranche-operator
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: tranche-operator}
subjects:
  - {kind: ServiceAccount, name: tranche-operator, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tranche-leader-election
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tranche-leader-election
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tranche-leader-election}
subjects:
  - {kind: ServiceAccount, name: tranche-operator, namespace: {{ .Release.Namespace | quote }}}
