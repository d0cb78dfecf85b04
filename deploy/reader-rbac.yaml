# For `lifeboat status`, `history` and `plan`. Whoever may `view` the whole cluster gets it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifeboat-reader
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [lifeboat.sh]
    resources: [evacuations, maintenances, repairpolicies, pauses, drainrules, nodeagents]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  # To find the controller that leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list]
