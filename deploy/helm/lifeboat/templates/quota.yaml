{{- $create := dig "create" "auto" (default dict .Values.criticalPodQuota) | toString }}
{{- $isNeeded := and (contains "gke" .Capabilities.KubeVersion.Version) (ne .Release.Namespace "kube-system") }}
{{- if or (eq $create "true") (and (eq $create "auto") $isNeeded) }}
# It is there to admit them, and not to limit them.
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
