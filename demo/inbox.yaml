# Lets pods in the default namespace mount .demo/data. demo.sh fills in the folder.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: inbox
spec:
  storageClassName: demo
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteMany]
  hostPath:
    type: Directory
    path: |-
      DATA_FOLDER
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: inbox
  namespace: default
spec:
  storageClassName: demo
  volumeName: inbox
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
