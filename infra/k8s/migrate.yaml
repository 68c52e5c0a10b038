# Servers migrate as they start too. This shows a migration's failure in one place.
apiVersion: batch/v1
kind: Job
metadata:
  name: rollyard-migrate
spec:
  # A Job cannot be changed, so it makes way for that of the next version.
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: rollyard
          args: [migrate]
          envFrom:
            - secretRef: { name: rollyard }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
