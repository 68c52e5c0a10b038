# Trains the ONNX runs of its key's project. Leave it out if you bring your own trainer.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollyard-learner
spec:
  replicas: 1
  # The old one ends first, and the new one, having its name, takes the lease over at once.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: rollyard-learner }
  template:
    metadata:
      labels: { app: rollyard-learner }
    spec:
      terminationGracePeriodSeconds: 120
      containers:
        - name: learner
          image: rollyard
          args: [learn, --name, kubernetes]
          env:
            - { name: ROLLYARD_URL, value: "http://rollyard-api" }
            - name: ROLLYARD_API_KEY
              valueFrom:
                secretKeyRef: { name: rollyard, key: ROLLYARD_API_KEY }
          resources:
            requests: { cpu: "2", memory: 4Gi }
