# Upgrades k3s, the servers first. Apply it in the controller's namespace, which must admit privileged pods.
# For the next version, change the image's tag and the Maintenance's name.
apiVersion: v1
kind: PodTemplate
metadata:
  name: k3s-upgrade
template:
  spec:
    hostPID: true
    hostNetwork: true
    automountServiceAccountToken: false
    nodeSelector: {kubernetes.io/os: linux}
    containers:
      - name: upgrade
        image: rancher/k3s-upgrade:v1.34.2-k3s1
        securityContext: {privileged: true}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts: [{name: host, mountPath: /host}]
    volumes: [{name: host, hostPath: {path: /, type: Directory}}]
---
apiVersion: lifeboat.sh/v1alpha1
kind: Maintenance
metadata:
  name: k3s-1.34.2
spec:
  controlPlane: First
  soak: 10m
  steps: [upgrade]
  actions:
    # The image ends by restarting k3s, so its first pod is reported as failed. The second finds nothing left to do.
    - {name: upgrade, job: {podTemplate: k3s-upgrade, retries: 2}, timeout: 15m}
