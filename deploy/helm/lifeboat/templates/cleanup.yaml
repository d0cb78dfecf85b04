{{- /* After the uninstall, when no controller has the right to put anything back. So it needs rights of its own. */}}
{{- if and .Values.cleanup.create (not .Values.standaloneAgents) }}
{{- $name := printf "%s-cleanup" (include "lifeboat.fullname" .) }}
{{- $component := list . "cleanup" }}
{{- $labels := include "lifeboat.labels" $component | nindent 4 }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [{{ include "lifeboat.fullname" . }}], verbs: [get]}
- {apiGroups: [machine.openshift.io, cluster.x-k8s.io], resources: [machines], verbs: [list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
{{ include "lifeboat.binding" (list . "ClusterRole" $name $name) }}
{{- if include "lifeboat.makesRoom" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
{{ include "lifeboat.binding" (list . "Role" $name $name) }}
{{- end }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A tool that only renders the chart applies this Job each time, and a Job's pod cannot be changed. */}}
  name: {{ $name | trunc 54 | trimSuffix "-" }}-{{ list .Values .Chart.Version .Chart.AppVersion | toJson | sha256sum | trunc 8 }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 280
  ttlSecondsAfterFinished: 3600
  template:
    metadata: {{- include "lifeboat.podMetadata" $component | nindent 6 }}
    spec:
      {{- include "lifeboat.podBasics" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toJson }}
      tolerations: {{ append .Values.tolerations (dict "key" "node.kubernetes.io/unschedulable" "operator" "Exists") | toJson }}
      containers:
        - name: cleanup
          {{- include "lifeboat.containerBasics" . | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          env:
          - {name: UNINSTALLED_DEPLOYMENT, value: {{ include "lifeboat.fullname" . | quote }} }
          {{- include "lifeboat.options" . | indent 10 }}
          {{- with .Values.extraEnv }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
          args:
            - cleanup
      {{- include "lifeboat.managementMount" (list . $name) | indent 6 }}
{{- with .Values.managementKubeconfig }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ toJson $hook }}
data: {{ dict $.Values.managementKubeconfigSecretKey (b64enc .) | toJson }}
{{- end }}
{{- end }}
