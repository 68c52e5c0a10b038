# docs/deploy.md has the steps. The Secret "rollyard" is yours to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rollyard

resources:
  - migrate.yaml
  - api.yaml
  - worker.yaml
  - autoscaling.yaml
  - learner.yaml

patches:
  - path: pod-defaults.yaml
    target:
      kind: Deployment|Job

images:
  - name: rollyard
    newName: registry.example.com/rollyard
    newTag: 0.1.0

configMapGenerator:
  - name: rollyard
    literals:
      - S3_BUCKET=rollyard
      - S3_ENDPOINT=
      - AWS_REGION=us-east-1
      # Where webhooks call back. Use the ingress's URL for those outside the cluster.
      - ROLLYARD_PUBLIC_URL=http://rollyard-api.rollyard.svc.cluster.local
      # Services in the namespace "models", by their full names.
      - ROLLYARD_ALLOW_HOSTS=*.models.svc.cluster.local
