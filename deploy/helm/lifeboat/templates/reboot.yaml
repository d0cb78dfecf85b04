{{- if .Values.rebootJob.enabled }}
{{- if not (or .Values.enableNodeRepair .Values.enableMaintenance) }}
{{- fail "rebootJob.enabled needs enableNodeRepair or enableMaintenance" }}
{{- end }}
{{- $account := printf "%s-reboot" (include "lifeboat.fullname" .) }}
{{- $component := list . "reboot" }}
# It has no rights. It is there so that a cluster's pod security can admit this pod, and no other.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
---
# The controller makes a Job of it for one node and one boot, and sets BOOT_ID. No such pod runs between reboots.
apiVersion: v1
kind: PodTemplate
metadata:
  name: lifeboat-reboot
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
template:
  metadata: {{- include "lifeboat.podMetadata" $component | nindent 4 }}
  spec:
    hostPID: true
    hostNetwork: true  # A node whose network plugin is broken starts no other pod.
    restartPolicy: Never
    serviceAccountName: {{ $account }}
    automountServiceAccountToken: false
    enableServiceLinks: false
    priorityClassName: {{ .Values.daemonsetPriorityClassName | quote }}
    {{- with .Values.image.pullSecrets }}
    imagePullSecrets: {{ toJson . }}
    {{- end }}
    containers:
      - name: reboot
        image: {{ include "lifeboat.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args: [signal-reboot, --boot-id, $(BOOT_ID)]
        {{- /* Only the addresses, so that no webhook's secret lands on a broken node. */}}
        env:
          {{- range $name, $variable := dict "instanceMetadataURL" "INSTANCE_METADATA_URL" "awsEndpoint" "AWS_ENDPOINT" }}
          {{- with get $.Values $name }}
          {{- include "lifeboat.variable" (list $variable .) | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with .Values.extraEnv }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
        resources: {requests: {cpu: 1m, memory: 8Mi}, limits: {memory: 64Mi}}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          runAsUser: 0
          readOnlyRootFilesystem: true
          {{- if .Values.rebootJob.privileged }}
          privileged: true
          {{- else }}
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL], add: [KILL, SYS_PTRACE]}
          # The runtimes' own profile lets a container signal only its like.
          appArmorProfile: {type: Unconfined}
          {{- end }}
{{- if .Values.openshift.securityContextConstraints }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ $account }}
  labels: {{- include "lifeboat.labels" $component | nindent 4 }}
allowHostPID: true
allowHostNetwork: true
allowHostPorts: false
allowHostDirVolumePlugin: false
allowHostIPC: false
allowPrivilegedContainer: {{ .Values.rebootJob.privileged }}
allowedCapabilities: [KILL, SYS_PTRACE]
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
volumes: [none]
users: ["system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}"]
{{- end }}
{{- end }}
