{{- if not .Values.standaloneAgents }}
{{- $name := include "lifeboat.fullname" . }}
{{- $account := include "lifeboat.serviceAccount" . }}
{{- $labels := include "lifeboat.labels" (list . "controller") | nindent 4 }}
{{- $groups := dict "openshift" "machine.openshift.io" "cluster-api" "cluster.x-k8s.io" }}
{{- $takesSteps := or .Values.enableNodeRepair .Values.enableMaintenance }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
  annotations:
    lifeboat.sh/machine-api: {{ .Values.machineAPI | quote }}
rules:
{{ include "lifeboat.drainRules" . }}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
- {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
- {apiGroups: [lifeboat.sh], resources: [evacuations], verbs: [list, create, patch, delete]}
{{- $makesRoom := include "lifeboat.makesRoom" . }}
{{- if $makesRoom }}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get]}
{{- end }}
{{- $endsMachines := or $takesSteps .Values.drainOnNodeDeletion }}
{{- $before := dig "metadata" "annotations" "lifeboat.sh/machine-api" "" (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $name) }}
{{- range $api, $group := $groups }}
{{- if or (eq $api $.Values.machineAPI) (and $endsMachines (not $.Values.machineAPI)) }}
{{- if not (include "lifeboat.management" $) }}
- {apiGroups: [{{ $group }}], resources: [machines], verbs: [list, watch, patch, delete]}
{{- end }}
{{- if eq $api "cluster-api" }}
- {apiGroups: [{{ $group }}], resources: [clusters, machinedrainrules], verbs: [list, watch]}
{{- end }}
{{- else if eq $api $before }}
# Until the next upgrade, so that the controller can take its hooks away.
- {apiGroups: [{{ $group }}], resources: [machines], verbs: [list, patch]}
{{- end }}
{{- end }}
{{- if $endsMachines }}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch, patch, delete]}
{{- end }}
{{- if .Values.enableNodeRepair }}
- {apiGroups: [lifeboat.sh], resources: [repairpolicies], verbs: [list, watch]}
- {apiGroups: [lifeboat.sh], resources: [repairpolicies/status], verbs: [patch]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list, watch]}
- {apiGroups: [config.openshift.io], resources: [clusterversions], verbs: [list, watch]}
{{- end }}
{{- if .Values.enableMaintenance }}
- {apiGroups: [lifeboat.sh], resources: [maintenances], verbs: [list, watch]}
- {apiGroups: [lifeboat.sh], resources: [maintenances/status], verbs: [patch]}
# How many machines the owner of a replaced one wants.
- {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinesets, machinepools], verbs: [get]}
- {apiGroups: [controlplane.cluster.x-k8s.io], resources: [kubeadmcontrolplanes], verbs: [get]}
- {apiGroups: [machine.openshift.io], resources: [machinesets, controlplanemachinesets], verbs: [get]}
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get]}
{{- end }}
{{- if include "lifeboat.guards" . }}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [{{ $name }}-guard], verbs: [get, list, watch, patch]}
{{- end }}
{{- if .Values.nodeAgent.create }}
- {apiGroups: [lifeboat.sh], resources: [nodeagents], verbs: [list, watch]}
- {apiGroups: [lifeboat.sh], resources: [nodeagents/status], verbs: [patch]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
{{ include "lifeboat.binding" (list . "ClusterRole" $name $account) }}
{{- if $takesSteps }}
---
# Each remediator ships a role with this label, for whoever is to ask it for repairs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-remediators
  labels: {{- $labels }}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {rbac.ext-remediation/aggregate-to-ext-remediation: "true"}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-remediators
  labels: {{- $labels }}
{{ include "lifeboat.binding" (list . "ClusterRole" (printf "%s-remediators" $name) $account) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
{{- if $makesRoom }}
- {apiGroups: [""], resources: [pods], verbs: [create, delete]}
{{- end }}
{{- if include "lifeboat.guards" . }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-guard], verbs: [get, list, watch, patch]}
{{- end }}
{{- if .Values.queueURL }}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-hooks], verbs: [get, patch]}
{{- end }}
{{- if $takesSteps }}
- {apiGroups: [""], resources: [podtemplates], verbs: [get]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
{{- end }}
{{- if .Values.nodeAgent.create }}
- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch, create, patch, delete]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
{{ include "lifeboat.binding" (list . "Role" $name $account) }}
{{- end }}
{{- end }}
