apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollyard-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: rollyard-api }
  template:
    metadata:
      labels: { app: rollyard-api }
    spec:
      terminationGracePeriodSeconds: 50
      containers:
        - name: api
          image: rollyard
          args: [serve]
          env:
            - { name: ROLLYARD_ROLE, value: api }
            - { name: ROLLYARD_DRAIN_SECONDS, value: "30" }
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
          lifecycle:
            # The Service sends requests for a moment after a pod is told to stop.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
---
apiVersion: v1
kind: Service
metadata:
  name: rollyard-api
spec:
  selector: { app: rollyard-api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rollyard-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: rollyard-api }
