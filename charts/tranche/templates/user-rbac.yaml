{{- /* Whoever holds the built-in view, edit or admin role in a namespace gets the same over its jobs. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tranche-view
  labels:
    {{- include "tranche.labels" (list . "rbac") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [tranche.dev]
    resources: [batchjobs, jobinstances]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tranche-edit
  labels:
    {{- include "tranche.labels" (list . "rbac") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [tranche.dev]
    resources: [batchjobs, jobinstances]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
