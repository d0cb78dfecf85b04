# Switches a dead node's machine off through its BMC, by IPMI. Apply it in the controller's namespace, with the image
# of fence-agents.Dockerfile, and a Secret that has a key for each node:
#
#   printf '%s\n' ip=10.0.0.11 username=admin password=secret lanplus=1 >bmc/node-1
#   kubectl -n lifeboat create secret generic fence-ipmi --from-file=bmc/
#
# The lines are options of fence_ipmilan. Only a node that runs the Job gets the Secret, and a nodeSelector here says
# which may.
apiVersion: v1
kind: PodTemplate
metadata:
  name: fence-ipmi
template:
  spec:
    hostNetwork: true
    automountServiceAccountToken: false
    containers:
      - name: fence
        image: localhost/fence-agents:12
        securityContext: {runAsUser: 65534, runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        terminationMessagePolicy: FallbackToLogsOnError
        # The agent succeeds only once the BMC reports that the power is off.
        command: [/bin/sh, -ec, 'options=`cat "/bmc/$NODE_NAME"`; printf "%s\naction=off\n" "$options" | /usr/sbin/fence_ipmilan']
        volumeMounts: [{name: bmc, mountPath: /bmc, readOnly: true}]
    volumes: [{name: bmc, secret: {secretName: fence-ipmi}}]
---
apiVersion: lifeboat.sh/v1alpha1
kind: RepairPolicy
metadata:
  name: fence-ipmi
spec:
  conditions: [{type: Ready, status: Unknown, toleration: 2m}]
  steps: [ipmi]
  actions:
    - {name: ipmi, fence: {podTemplate: fence-ipmi, retries: 2}, timeout: 5m}
