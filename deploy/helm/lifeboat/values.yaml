# The options that options.yaml lists, such as taintNode or maxConcurrentDrains, can be set here too. docs/options.md
# says what they do. The names are aws-node-termination-handler's where the meaning is the same.

image:
  repository: localhost/lifeboat
  tag: dev
  digest: ""  # sha256:..., in place of the tag.
  pullPolicy: IfNotPresent
  pullSecrets: []

nameOverride: ""
fullnameOverride: ""

# The controller's features. Each adds the permissions that it needs, and no others.
queueURL: ""
machineAPI: ""  # openshift or cluster-api
drainOnNodeDeletion: false
enableNodeRepair: false
enableMaintenance: false
makeRoom: false  # It also ships the PriorityClass lifeboat-placeholder.

# A webhook that gives other tools' drains, such as Karpenter's or `kubectl drain`, the protections of Lifeboat's own.
evictionGuard:
  enabled: false
  maxHold: 5m  # The longest that it holds one eviction.
  port: 8443  # Of the controller's pods, which the API server has to reach.

# The PodTemplate lifeboat-reboot, with which a step reboots a node whose owner cannot. It needs systemd on the node.
rebootJob:
  enabled: false
  privileged: false  # Where SELinux or AppArmor keeps an ordinary container from signalling init.

# If the Machines are in a management cluster: its kubeconfig, as in --set-file, or a Secret that holds it.
managementKubeconfig: ""
managementKubeconfigSecretName: ""
managementKubeconfigSecretKey: value

# The NodeAgent. Beside `create`, it takes any field of a NodeAgent's spec.
nodeAgent:
  create: true
  nodes: Interruptible  # or All

# Agents that drain their own nodes, on every node, in place of the controller and the NodeAgent.
standaloneAgents: false
daemonsetNodeSelector: {}
daemonsetAffinity: {}
daemonsetTolerations: [{operator: Exists}]
daemonsetPriorityClassName: system-node-critical
useHostNetwork: true

# Confines each agent to its own Node, and the controller to Lifeboat's own marks. Without it, one compromised node could
# drain the cluster, and the controller's token could change any pod's image.
admissionPolicy:
  create: true

# Runs `lifeboat cleanup` after an uninstall.
cleanup:
  create: true

replicas: 2
podDisruptionBudget: {maxUnavailable: 1}  # null for none
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations:  # In some clusters, only the control plane's nodes are there to stay.
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
affinity: {}  # By default, replicas keep apart.
topologySpreadConstraints: []  # By default, over zones.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

serviceAccount:  # The controller's.
  create: true
  name: ""
  annotations: {}  # For IRSA: eks.amazonaws.com/role-arn
rbac:
  create: true
  replaceFirst: true  # Lets whatever drains patch pods. Without it, none is replaced first, or told when to leave by.
  makeRoom: false  # What makeRoom needs, without turning it on: for `lifeboat drain --make-room`.

# GKE admits pods of the critical priorities outside kube-system only under a ResourceQuota for them.
criticalPodQuota:
  create: auto  # In any namespace but kube-system. Or true, or false.

# Keeps the controller's Lease from waiting behind its own evictions in a busy API server.
flowSchema:
  create: true

# SecurityContextConstraints that admit the pods on OpenShift.
openshift:
  securityContextConstraints: false

webhookURLSecretName: ""  # A Secret with the key webhookurl, in place of webhookURL.

customLabels: {}
podLabels: {}
podAnnotations: {}
extraEnv: []  # For the controller, the agents and the cleanup.

# Either monitor turns the metrics on.
enablePrometheusServer: false
prometheusServerPort: 9092
serviceMonitor:  # For the controller.
  create: false
  namespace: ""
  labels: {}
  interval: 30s
  sampleLimit: 5000
podMonitor:  # For the agents.
  create: false
  namespace: ""
  labels: {}
  interval: 30s
  sampleLimit: 5000
