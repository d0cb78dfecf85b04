{{- define "lifeboat.fullname" -}}
{{- $name := default .Chart.Name .Values.nameOverride -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- default $joined .Values.fullnameOverride | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "lifeboat.serviceAccount" -}}
{{- default (include "lifeboat.fullname" .) .Values.serviceAccount.name -}}
{{- end -}}

{{/* Helm reads every number of a values file as a float, and would write a long one with an exponent. */}}
{{- define "lifeboat.text" -}}
{{- if kindIs "float64" . }}{{ int64 . }}{{ else }}{{ . }}{{ end -}}
{{- end -}}

{{- define "lifeboat.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ include "lifeboat.text" (default $.Chart.AppVersion .tag) }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* Not empty if the metrics are on. */}}
{{- define "lifeboat.metrics" -}}
{{- if or .Values.enablePrometheusServer .Values.serviceMonitor.create .Values.podMonitor.create }}on{{ end -}}
{{- end -}}

{{/* These take a list of the context and the component. */}}
{{- define "lifeboat.selector" -}}
app.kubernetes.io/name: lifeboat
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "lifeboat.labels" -}}
{{- $root := first . -}}
{{ include "lifeboat.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- with $root.Values.customLabels }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "lifeboat.podMetadata" -}}
{{- $root := first . -}}
labels:
  {{- include "lifeboat.labels" . | nindent 2 }}
  {{- with $root.Values.podLabels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with $root.Values.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{- define "lifeboat.podBasics" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "lifeboat.containerBasics" -}}
image: {{ include "lifeboat.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext: {{ toJson .Values.securityContext }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* Takes a name and a value. The kubelet would expand $(NAME) in the value. */}}
{{- define "lifeboat.variable" -}}
- name: {{ first . }}
  value: {{ include "lifeboat.text" (last .) | replace "$" "$$" | quote }}
{{- end -}}

{{/* A variable for each value of options.yaml that is set. */}}
{{- define "lifeboat.options" -}}
{{- range $name, $variable := .Files.Get "options.yaml" | fromYaml }}
{{- $value := get $.Values $name }}
{{- if not (or (kindIs "invalid" $value) (eq (toString $value) "")) }}
{{ include "lifeboat.variable" (list $variable $value) }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the context and the probes' port. */}}
{{- define "lifeboat.daemon" -}}
{{- $root := first . -}}
{{- $port := last . -}}
{{- if include "lifeboat.metrics" $root -}}
ports: [{name: http-metrics, containerPort: {{ $root.Values.prometheusServerPort }}}]
{{ end -}}
livenessProbe: {httpGet: {path: /healthz, port: {{ $port }}}, periodSeconds: 30, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz, port: {{ $port }}}, periodSeconds: 5, timeoutSeconds: 5}
env:
- {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
- {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
- {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
- {name: LISTEN_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
- {name: ENABLE_PROBES_SERVER, value: "true"}
- {name: PROBES_SERVER_PORT, value: "{{ $port }}"}
- {name: ENABLE_PROMETHEUS_SERVER, value: "{{ not (empty (include "lifeboat.metrics" $root)) }}"}
{{- include "lifeboat.options" $root }}
{{- if and (not $root.Values.rbac.replaceFirst) (not (hasKey $root.Values "replaceFirst")) }}
- {name: REPLACE_FIRST, value: "false"}
{{- end }}
{{- if $root.Values.dryRun }}
- {name: EVENTS_IN_DRY_RUN, value: "true"}
{{- end }}
{{- with $root.Values.webhookURLSecretName }}
- {name: WEBHOOK_URL, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: webhookurl}}}
{{- end }}
{{- with $root.Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "lifeboat.drainRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch{{ if ne (toString .Values.atDeadline) "wait" }}, delete{{ end }}]}
- {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
{{- if ne (toString .Values.atDeadline) "wait" }}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
{{- end }}
{{- if .Values.rbac.replaceFirst }}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{ include "lifeboat.readRules" . }}
{{- end -}}

{{/* What a drain reads, besides Nodes and pods. */}}
{{- define "lifeboat.readRules" -}}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
- {apiGroups: [lifeboat.sh], resources: [pauses], verbs: [list, watch]}
- {apiGroups: [lifeboat.sh], resources: [drainrules], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: ["*"], resources: ["*/scale"], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
{{- if .Values.rbac.replaceFirst }}
- {apiGroups: [""], resources: [services], verbs: [list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
{{- end }}
{{- end -}}

{{/* Takes the context, the role's kind, its name, and the service account. */}}
{{- define "lifeboat.binding" -}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 1 }}, name: {{ index . 2 | quote }}}
subjects: [{kind: ServiceAccount, name: {{ index . 3 | quote }}, namespace: {{ (first .).Release.Namespace | quote }}}]
{{- end -}}

{{/* Not empty if the Machines are in a management cluster. */}}
{{- define "lifeboat.management" -}}
{{- if and .Values.managementKubeconfig .Values.managementKubeconfigSecretName }}
{{- fail "give managementKubeconfig or managementKubeconfigSecretName, and not both" }}
{{- else if or .Values.managementKubeconfig .Values.managementKubeconfigSecretName }}on{{ end -}}
{{- end -}}

{{/* The last of a container's arguments, its mounts, and the pod's volumes. Takes the context and the name of the Secret that the chart makes. */}}
{{- define "lifeboat.managementMount" -}}
{{- $values := (first .).Values -}}
{{- if include "lifeboat.management" (first .) }}
      - --management-kubeconfig=/etc/lifeboat/management/kubeconfig
    volumeMounts: [{name: management, mountPath: /etc/lifeboat/management, readOnly: true}]
volumes:
  - name: management
    secret:
      secretName: {{ default (last .) $values.managementKubeconfigSecretName | quote }}
      items: [{key: {{ quote $values.managementKubeconfigSecretKey }}, path: kubeconfig}]
{{- end }}
{{- end -}}

{{/* Not empty if the eviction guard is on. In a dry run it would change how other tools' drains go. */}}
{{- define "lifeboat.guards" -}}
{{- if and (.Values.evictionGuard).enabled (not .Values.standaloneAgents) (ne (toString .Values.dryRun) "true") }}on{{ end -}}
{{- end -}}

{{/* An upgrade with --reuse-values has none of the defaults that came later. */}}
{{- define "lifeboat.guardPort" -}}
{{- default 8443 .Values.evictionGuard.port -}}
{{- end -}}

{{/* A Maintenance makes room by itself where it replaces Karpenter's nodes. */}}
{{- define "lifeboat.makesRoom" -}}
{{- if or .Values.makeRoom .Values.rbac.makeRoom (and .Values.enableMaintenance (not .Values.standaloneAgents)) }}on{{ end -}}
{{- end -}}
