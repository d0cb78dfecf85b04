{{- if not .Values.standaloneAgents }}
{{- $name := include "lifeboat.fullname" . }}
{{- $component := list . "controller" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "lifeboat.selector" $component | nindent 6 }}
  template:
    {{- $metadata := include "lifeboat.podMetadata" $component | fromYaml }}
    {{- with .Values.managementKubeconfig }}
    {{- /* It is read once, so a new one needs new pods. */}}
    {{- $_ := merge $metadata (dict "annotations" (dict "lifeboat.sh/management-kubeconfig" (sha256sum .))) }}
    {{- end }}
    metadata: {{- toYaml $metadata | nindent 6 }}
    spec:
      {{- include "lifeboat.podBasics" . | nindent 6 }}
      serviceAccountName: {{ include "lifeboat.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      terminationGracePeriodSeconds: 10
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toJson }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.affinity }}
      affinity: {{ toJson .Values.affinity }}
      {{- else }}
      # Only preferences: an evicted replica must find a place even if one node is all that is left.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                matchLabelKeys: [pod-template-hash]
                labelSelector:
                  matchLabels: {{- include "lifeboat.selector" $component | nindent 20 }}
      {{- end }}
      {{- if .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson .Values.topologySpreadConstraints }}
      {{- else }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lifeboat.selector" $component | nindent 14 }}
      {{- end }}
      containers:
        - name: controller
          {{- include "lifeboat.containerBasics" . | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          {{- include "lifeboat.daemon" (list . 8080) | nindent 10 }}
          args:
            - controller
            - --leader-election-id={{ $name }}
            {{- if include "lifeboat.guards" . }}
            - --enable-eviction-guard
            - --eviction-guard-port={{ include "lifeboat.guardPort" . }}
            {{- with .Values.evictionGuard.maxHold }}
            - --eviction-guard-max-hold={{ . }}
            {{- end }}
            {{- end }}
            {{- if .Values.nodeAgent.create }}
            - {{ printf "--agent-image=%s" (include "lifeboat.image" .) | quote }}
            - --agent-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- with .Values.image.pullSecrets }}
            {{- $names := list }}
            {{- range . }}{{ $names = append $names .name }}{{ end }}
            - {{ printf "--agent-image-pull-secrets=%s" (join "," $names) | quote }}
            {{- end }}
            - --agent-service-account={{ $name }}-agent
            {{- if .Values.dryRun }}
            - --deploy-agents-in-dry-run
            {{- end }}
            - {{ printf "--agent-env=%s" (toJson .Values.extraEnv | replace "$" "$$") | quote }}
            {{- end }}
      {{- include "lifeboat.managementMount" (list . (printf "%s-management" $name)) | indent 6 }}
{{- with .Values.managementKubeconfig }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-management
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
data: {{ dict $.Values.managementKubeconfigSecretKey (b64enc .) | toJson }}
{{- end }}
{{- with .Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
spec:
  {{- /* Helm merges a minAvailable into the default, and a budget may have only one of the two. */}}
  {{- $limits := ternary (omit . "maxUnavailable") . (hasKey . "minAvailable") }}
  {{- merge (dict) $limits (dict "unhealthyPodEvictionPolicy" "AlwaysAllow") | toYaml | nindent 2 }}
  selector:
    matchLabels: {{- include "lifeboat.selector" $component | nindent 6 }}
{{- end }}
{{- else if or .Values.queueURL .Values.machineAPI .Values.drainOnNodeDeletion .Values.enableNodeRepair .Values.enableMaintenance .Values.enableInstanceStatusChecks (.Values.evictionGuard).enabled }}
{{- fail "queueURL, machineAPI, drainOnNodeDeletion, enableNodeRepair, enableMaintenance, enableInstanceStatusChecks and evictionGuard need the controller, and standaloneAgents runs without one" }}
{{- end }}
