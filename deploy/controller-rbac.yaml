# What `lifeboat controller` may do. Give its service account the first role with a ClusterRoleBinding, and the second
# with a RoleBinding in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  # To give a pod the condition DisruptionTarget before it is deleted.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  # To tell whether another install's controller, which has a node, still lives.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  - apiGroups: [lifeboat.sh]
    resources: [pauses, drainrules]
    verbs: [list, watch]
  - apiGroups: [lifeboat.sh]
    resources: [evacuations]
    verbs: [list, create, patch, delete]
  # For rules that select namespaces by their labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # How many pods a workload wants and can spare, and whether a Job would fail.
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # Whether an autoscaler would add a node for a replacement that finds none.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [get]
  # The rest is only for replace-first, and the first also for leave-by.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-namespaced
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [lifeboat]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [lifeboat-hooks]
    verbs: [get, patch]
  # To tell whether reboots by Job are set up.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [get]
---
# For --machine-api, --drain-on-node-deletion, --enable-node-repair and --enable-maintenance, with a ClusterRoleBinding.
# Leave it bound until the controller has run without those flags, or `lifeboat cleanup` has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-machines
rules:
  - apiGroups: [machine.openshift.io, cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, watch, patch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [list, watch, patch, delete]
  - apiGroups: [lifeboat.sh]
    resources: [repairpolicies, maintenances]
    verbs: [list, watch]
  - apiGroups: [lifeboat.sh]
    resources: [repairpolicies/status, maintenances/status]
    verbs: [patch]
  # How many machines the owner of a replaced one wants.
  - apiGroups: [cluster.x-k8s.io, controlplane.cluster.x-k8s.io, machine.openshift.io, karpenter.sh]
    resources: [machinedeployments, machinesets, machinepools, kubeadmcontrolplanes, controlplanemachinesets, nodepools]
    verbs: [get]
  # The platforms' own guards and drain rules.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedrainrules]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions]
    verbs: [list, watch]
---
# For steps that run a Job, with a RoleBinding in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
---
# For --make-room, with a RoleBinding in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-room
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
---
# For --management-kubeconfig: in the management cluster, with a RoleBinding in --cluster-namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-management
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, watch, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedrainrules]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [cluster.x-k8s.io, controlplane.cluster.x-k8s.io]
    resources: [machinedeployments, machinesets, machinepools, kubeadmcontrolplanes]
    verbs: [get]
---
# For --agent-image, with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-operator
rules:
  - apiGroups: [lifeboat.sh]
    resources: [nodeagents]
    verbs: [list, watch]
  - apiGroups: [lifeboat.sh]
    resources: [nodeagents/status]
    verbs: [patch]
---
# For --agent-image, with a RoleBinding in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-operator-namespaced
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch, create, patch, delete]
---
# For --enable-eviction-guard, with a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-guard
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [lifeboat-guard]
    verbs: [get, list, watch, patch]
---
# For --enable-eviction-guard, with a RoleBinding in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-controller-guard-namespaced
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [lifeboat-guard]
    verbs: [get, list, watch, patch]
