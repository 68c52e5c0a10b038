apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: rollyard-worker
spec:
  scaleTargetRef:
    name: rollyard-worker
  # 0 is safe too, but then a rollout waits for a pod to start.
  minReplicaCount: 1
  maxReplicaCount: 16
  pollingInterval: 10
  triggers:
    - type: postgresql
      authenticationRef:
        name: rollyard-postgres
      metadata:
        # Running rollouts count, or the workers that hold them would be scaled away.
        query: >-
          select count(*) from rollouts
          where finished_at is null and (status = 'running' or (available_at <= now()
            and not exists (select from runs where id = run_id and runs.status = 'paused')))
        # A worker's ROLLYARD_CONCURRENCY.
        targetQueryValue: "64"
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rollyard-postgres
spec:
  secretTargetRef:
    - { parameter: connection, name: rollyard, key: DATABASE_URL }
