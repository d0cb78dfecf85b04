{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "lifeboat.fullname" . }}-reader
  labels: {{- include "lifeboat.labels" (list . "reader") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- {apiGroups: [lifeboat.sh], resources: [evacuations, maintenances, repairpolicies, pauses, drainrules, nodeagents], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
{{- end }}
