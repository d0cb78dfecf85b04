{{- if or .Values.standaloneAgents .Values.nodeAgent.create }}
{{- $name := printf "%s-agent" (include "lifeboat.fullname" .) }}
{{- $labels := include "lifeboat.labels" (list . "agent") | nindent 4 }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
rules:
{{- if .Values.standaloneAgents }}
{{ include "lifeboat.drainRules" . }}
{{- else }}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- if or .Values.dryRun .Values.nodeAgent.dryRun }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{ include "lifeboat.readRules" . }}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
{{ include "lifeboat.binding" (list . "ClusterRole" $name $name) }}
{{- end }}
{{- end }}
