# Needs KEDA. The list is as long as the work that is ready, which the queue's window is not.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: redis
spec:
  secretTargetRef:
    - {parameter: password, name: refold, key: redis-password}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  # One worker stays, to send a job's tasks again should Redis lose them.
  minReplicaCount: 1
  maxReplicaCount: 50
  triggers:
    - type: redis
      metadata:
        address: redis.refold.svc:6379
        listName: refold:remaining
        listLength: "80"  # about 30 s of work for a worker with four cores
      authenticationRef:
        name: redis
