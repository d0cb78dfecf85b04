# Upgrades the packages of each drained Debian or Ubuntu node, and reboots it. Apply it in the controller's namespace,
# which must admit privileged pods. The reboot needs the chart's rebootJob.enabled, except on EC2.
apiVersion: v1
kind: PodTemplate
metadata:
  name: apt-upgrade
template:
  spec:
    hostPID: true
    hostNetwork: true
    automountServiceAccountToken: false
    nodeSelector: {kubernetes.io/os: linux}
    containers:
      - name: upgrade
        image: busybox:1.37
        securityContext: {privileged: true}
        terminationMessagePolicy: FallbackToLogsOnError
        # The script runs among the host's own files and programs.
        command: [nsenter, -t, "1", -m, --, /bin/sh, -ec]
        args:
          - |
            export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
            dpkg --force-confold --configure -a
            apt-get update -o APT::Update::Error-Mode=any
            apt-get upgrade --yes --with-new-pkgs -o Dpkg::Options::=--force-confold -o DPkg::Lock::Timeout=300
---
apiVersion: lifeboat.sh/v1alpha1
kind: Maintenance
metadata:
  name: apt-upgrade
spec:
  nodeSelector: {kubernetes.io/os: linux}
  steps: [upgrade, Reboot]
  actions:
    - {name: upgrade, job: {podTemplate: apt-upgrade, retries: 1}, timeout: 30m}
