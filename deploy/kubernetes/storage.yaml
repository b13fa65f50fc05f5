# Bind these to the shares that the client mounts too, such as NFS exports.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: refold-store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: refold-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 200Gi
