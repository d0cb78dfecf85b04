{{- if or .Values.standaloneAgents .Values.nodeAgent.create }}
{{- $name := printf "%s-agent" (include "lifeboat.fullname" .) }}
{{- $labels := include "lifeboat.labels" (list . "agent") | nindent 4 }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
rules:
{{- if .Values.standaloneAgents }}
{{ include "lifeboat.drainRules" . }}
{{- else }}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
{{ include "lifeboat.binding" (list . "ClusterRole" $name $name) }}
{{- end }}
{{- if .Values.admissionPolicy.create }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [pods]}
  matchConditions:
    - name: an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  variables:
    - name: own
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - name: isPod
      expression: request.resource.resource == 'pods'
    # A write to nodes/status can change the metadata too.
    - name: throughStatus
      expression: request.?subResource.orValue('') == 'status'
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    # A standalone agent writes its record together with its conditions.
    - name: alsoOurs
      expression: "'{{ if .Values.standaloneAgents }}lifeboat.sh/evacuation{{ end }}'"
    - name: kubelets
      expression: "['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable']"
  validations:
    - expression: "(variables.isPod ? oldObject.spec.?nodeName.orValue('') : request.name) in variables.own"
      message: a Lifeboat agent may act only on its own Node
      reason: Forbidden
    - expression: >-
        !variables.isPod || request.operation == 'DELETE' || (object.spec == oldObject.spec &&
        object.metadata.?labels.orValue({}).all(key, key in ['pod-template-hash', 'lifeboat.sh/replacing'] ||
          oldObject.metadata.?labels[?key] == object.metadata.?labels[?key]))
      message: a Lifeboat agent may change a pod only to detach it from its ReplicaSet, or to give it back
      reason: Forbidden
    - expression: >-
        !variables.throughStatus || (
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.annotations.all(key, key.startsWith('notice.lifeboat.sh/') || key == variables.alsoOurs ||
          variables.oldAnnotations[?key] == variables.annotations[?key]) &&
        variables.oldAnnotations.all(key, key.startsWith('notice.lifeboat.sh/') || key in variables.annotations))
      message: of a Node's metadata, a Lifeboat agent may change only its notices
      reason: Forbidden
    - expression: >-
        !variables.throughStatus || (
        object.status.all(key, key == 'conditions' || oldObject.status[?key] == object.status[?key]) &&
        oldObject.status.all(key, key == 'conditions' || key in object.status) &&
        object.status.?conditions.orValue([]).filter(each, each.type in variables.kubelets) ==
        oldObject.status.?conditions.orValue([]).filter(each, each.type in variables.kubelets))
      message: of a Node's status, a Lifeboat agent may change only conditions that are not the kubelet's
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
