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
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [pods, pods/status]}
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
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: changedLabels
      expression: >-
        variables.labels.filter(key, variables.oldLabels[?key] != variables.labels[?key]) +
        variables.oldLabels.filter(key, !(key in variables.labels))
    - name: changedAnnotations
      expression: >-
        variables.annotations.filter(key, variables.oldAnnotations[?key] != variables.annotations[?key]) +
        variables.oldAnnotations.filter(key, !(key in variables.annotations))
    - name: ourTaints
      expression: >-
        '^(lifeboat[.]sh/(evacuating|leaving)|node[.]kubernetes[.]io/out-of-service|aws-node-termination-handler/.*)$'
    - name: kubelets
      expression: "['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable']"
  validations:
    - expression: "(variables.isPod ? oldObject.spec.?nodeName.orValue('') : request.name) in variables.own"
      message: a Lifeboat agent may act only on its own Node
      reason: Forbidden
    - expression: >-
        !variables.isPod || request.operation == 'DELETE' || (object.spec == oldObject.spec &&
        variables.changedLabels.all(key, key in ['pod-template-hash', 'lifeboat.sh/replacing']))
      message: a Lifeboat agent may change a pod only to detach it from its ReplicaSet, or to give it back
      reason: Forbidden
    - expression: >-
        !variables.isPod || !variables.throughStatus || (
        variables.changedLabels == [] && variables.changedAnnotations == [] &&
        object.status.all(key, key == 'conditions' || oldObject.status[?key] == object.status[?key]) &&
        oldObject.status.all(key, key == 'conditions' || key in object.status) &&
        object.status.?conditions.orValue([]).filter(each, each.type != 'DisruptionTarget') ==
        oldObject.status.?conditions.orValue([]).filter(each, each.type != 'DisruptionTarget'))
      message: of a pod's status, a Lifeboat agent may change only the condition DisruptionTarget
      reason: Forbidden
    - expression: >-
        variables.isPod || (
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.changedLabels.all(key, !variables.throughStatus &&
          (key == 'node.kubernetes.io/exclude-from-external-load-balancers' ||
            key.startsWith('aws-node-termination-handler/'))) &&
        variables.changedAnnotations.all(key, key.startsWith('notice.lifeboat.sh/') || key == variables.alsoOurs))
      message: of a Node's metadata, a Lifeboat agent may change only its notices and its own marks
      reason: Forbidden
    - expression: >-
        variables.isPod || (
        object.spec.all(key, key in ['unschedulable', 'taints'] || oldObject.spec[?key] == object.spec[?key]) &&
        oldObject.spec.all(key, key in ['unschedulable', 'taints'] || key in object.spec) &&
        object.spec.?taints.orValue([]).filter(each, !each.key.matches(variables.ourTaints)) ==
        oldObject.spec.?taints.orValue([]).filter(each, !each.key.matches(variables.ourTaints)))
      message: of a Node's spec, a Lifeboat agent may change only the cordon and its own taints
      reason: Forbidden
    - expression: >-
        variables.isPod || !variables.throughStatus || (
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
