{{- $create := dig "create" "auto" (default dict .Values.criticalPodQuota) | toString }}
{{- if or (eq $create "true") (and (eq $create "auto") (ne .Release.Namespace "kube-system")) }}
# GKE admits critical pods only under such a quota, and a rendered chart cannot tell GKE. Elsewhere it has no effect.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "lifeboat.fullname" . }}-critical-pods
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" (list . "controller") | nindent 4 }}
spec:
  hard: {pods: "1M"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical, system-node-critical]}
{{- end }}
