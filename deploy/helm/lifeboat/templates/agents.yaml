{{- $name := include "lifeboat.fullname" . }}
{{- $component := list . "agent" }}
{{- if .Values.standaloneAgents }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}-standalone
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "lifeboat.selector" $component | nindent 6 }}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata: {{- include "lifeboat.podMetadata" $component | nindent 6 }}
    spec:
      {{- include "lifeboat.podBasics" . | nindent 6 }}
      serviceAccountName: {{ $name }}-agent
      priorityClassName: {{ .Values.daemonsetPriorityClassName | quote }}
      hostNetwork: {{ .Values.useHostNetwork }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.daemonsetNodeSelector | toJson }}
      tolerations: {{ toJson .Values.daemonsetTolerations }}
      {{- if .Values.daemonsetAffinity }}
      affinity: {{ toJson .Values.daemonsetAffinity }}
      {{- else }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}]
      {{- end }}
      containers:
        - name: agent
          {{- include "lifeboat.containerBasics" . | nindent 10 }}
          resources: {requests: {cpu: 5m, memory: 16Mi}, limits: {memory: 128Mi}}
          args: [agent]
          {{- include "lifeboat.daemon" (list . 9477) | nindent 10 }}
{{- else if .Values.nodeAgent.create }}
{{- $spec := omit .Values.nodeAgent "create" }}
{{- range list "enableSpotInterruptionDraining" "enableScheduledEventDraining" "enableASGLifecycleDraining" "gcpPreemptionNotice" "dryRun" "logLevel" "jsonLogging" "instanceMetadataURL" }}
{{- if and (hasKey $.Values .) (not (hasKey $spec .)) (ne (toString (get $.Values .)) "") }}
{{- $_ := set $spec . (get $.Values .) }}
{{- end }}
{{- end }}
{{- if include "lifeboat.metrics" . }}
{{- $spec = merge $spec (dict "enablePrometheusServer" true "prometheusServerPort" .Values.prometheusServerPort) }}
{{- end }}
apiVersion: lifeboat.sh/v1alpha1
kind: NodeAgent
metadata:
  name: {{ $name }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
spec: {{ toJson $spec }}
{{- end }}
