# Switches a dead node's machine off through its BMC, by Redfish. Apply it in the controller's namespace, with the image
# of fence-agents.Dockerfile, and a Secret that has a key for each node:
#
#   printf '%s\n' ip=10.0.0.11 username=admin password=secret >bmc/node-1
#   kubectl -n lifeboat create secret generic fence-redfish --from-file=bmc/
#
# The lines are options of fence_redfish. Only a node that runs the Job gets the Secret, and a nodeSelector here says
# which may.
apiVersion: v1
kind: PodTemplate
metadata:
  name: fence-redfish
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
        command: [/bin/sh, -ec, 'options=`cat "/bmc/$NODE_NAME"`; printf "%s\naction=off\n" "$options" | /usr/sbin/fence_redfish']
        volumeMounts: [{name: bmc, mountPath: /bmc, readOnly: true}]
    volumes: [{name: bmc, secret: {secretName: fence-redfish}}]
---
apiVersion: lifeboat.sh/v1alpha1
kind: RepairPolicy
metadata:
  name: fence-redfish
spec:
  conditions: [{type: Ready, status: Unknown, toleration: 2m}]
  steps: [redfish]
  actions:
    - {name: redfish, fence: {podTemplate: fence-redfish, retries: 2}, timeout: 5m}
