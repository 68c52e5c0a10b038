# autoscaling.yaml sets the number of replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollyard-worker
spec:
  selector:
    matchLabels: { app: rollyard-worker }
  template:
    metadata:
      labels: { app: rollyard-worker }
    spec:
      terminationGracePeriodSeconds: 150
      containers:
        - name: worker
          image: rollyard
          args: [serve]
          env:
            - { name: ROLLYARD_ROLE, value: worker }
            - { name: ROLLYARD_CONCURRENCY, value: "64" }
            - { name: ROLLYARD_DRAIN_SECONDS, value: "120" }
            # 16 workers and 2 API pods then stay under Postgres's default of 100.
            - { name: ROLLYARD_DATABASE_CONNECTIONS, value: "4" }
          envFrom:
            - configMapRef: { name: rollyard }
            - secretRef: { name: rollyard }
          ports:
            - { name: http, containerPort: 8787 }
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /health, port: http }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: "/health?probe=readiness", port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
