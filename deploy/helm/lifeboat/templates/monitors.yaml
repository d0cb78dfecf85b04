{{- $name := include "lifeboat.fullname" . }}
{{- if and .Values.serviceMonitor.create (not .Values.standaloneAgents) }}
{{- $component := list . "controller" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "lifeboat.selector" $component | nindent 4 }}
  ports: [{name: http-metrics, port: {{ .Values.prometheusServerPort }}, targetPort: http-metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ default .Release.Namespace .Values.serviceMonitor.namespace | quote }}
  labels: {{ include "lifeboat.labels" $component | fromYaml | merge (dict) .Values.serviceMonitor.labels | toJson }}
spec:
  namespaceSelector: {matchNames: [{{ .Release.Namespace | quote }}]}
  selector:
    matchLabels: {{- include "lifeboat.selector" $component | nindent 6 }}
  sampleLimit: {{ int .Values.serviceMonitor.sampleLimit }}
  endpoints: [{port: http-metrics, path: /metrics, interval: {{ .Values.serviceMonitor.interval | quote }}}]
{{- end }}
{{- if .Values.podMonitor.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-agent
  namespace: {{ default .Release.Namespace .Values.podMonitor.namespace | quote }}
  labels: {{ include "lifeboat.labels" (list . "agent") | fromYaml | merge (dict) .Values.podMonitor.labels | toJson }}
spec:
  namespaceSelector: {matchNames: [{{ .Release.Namespace | quote }}]}
  selector:
    matchLabels: {app.kubernetes.io/name: lifeboat, app.kubernetes.io/component: agent}
  sampleLimit: {{ int .Values.podMonitor.sampleLimit }}
  podMetricsEndpoints: [{port: http-metrics, path: /metrics, interval: {{ .Values.podMonitor.interval | quote }}}]
{{- end }}
