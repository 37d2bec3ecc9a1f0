# Enforcing the strictest level here proves that the chart's pods pass it.
apiVersion: v1
kind: Namespace
metadata:
  name: tranche-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The sandbox has no provisioner. A local volume honours fsGroup as a real disk does; hostPath does not.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: tranche-postgresql
spec:
  storageClassName: tranche-static
  capacity: {storage: 8Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/postgresql}
  claimRef: {namespace: tranche-system, name: data-tranche-postgresql-0}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
