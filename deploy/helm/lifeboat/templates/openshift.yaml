{{- if .Values.openshift.securityContextConstraints }}
{{- $name := include "lifeboat.fullname" . }}
{{- $accounts := dict "agent" (list (printf "%s-agent" $name)) "controller" (list (include "lifeboat.serviceAccount" .) (printf "%s-cleanup" $name)) }}
{{- range $component, $users := $accounts }}
{{- $seesHost := and (eq $component "agent") (not (empty $.Values.nodeAgent.rebootSentinel)) }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "lifeboat.labels" (list $ $component) | nindent 4 }}
  {{- if eq $component "controller" }}
  # The cleanup runs after the uninstall, and still needs it.
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
allowHostNetwork: {{ eq $component "agent" }}
{{- /* A placeholder has its pod's host ports, and is admitted by the constraints of the controller that makes it. */}}
allowHostPorts: {{ or (eq $component "agent") (not (empty (include "lifeboat.makesRoom" $))) }}
allowHostDirVolumePlugin: {{ $seesHost }}
allowHostIPC: false
allowHostPID: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
requiredDropCapabilities: [ALL]
runAsUser: {type: MustRunAsNonRoot}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [projected, secret, configMap, downwardAPI{{ if $seesHost }}, hostPath{{ end }}]
users:
  {{- range $users }}
  - system:serviceaccount:{{ $.Release.Namespace }}:{{ . }}
  {{- end }}
{{- end }}
{{- end }}
