# What every pod has in common.
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
- op: add
  path: /spec/template/spec/volumes
  value:
    - { name: data, emptyDir: {} }
    - { name: tmp, emptyDir: {} }
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - { name: data, mountPath: /data }
    - { name: tmp, mountPath: /tmp }
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: { drop: [ALL] }
    seccompProfile: { type: RuntimeDefault }
