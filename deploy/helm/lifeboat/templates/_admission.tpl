{{/* These take a dict of the context as root, the policy's name, its component, and the service accounts that it binds. */}}
{{- define "lifeboat.policyHead" -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "lifeboat.labels" (list .root .component) | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: lifeboat
      expression: >-
        request.userInfo.username in [
        {{- range .accounts }}'system:serviceaccount:{{ $.root.Release.Namespace }}:{{ . }}', {{ end }}]
{{- end -}}

{{- define "lifeboat.policyBinding" -}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "lifeboat.labels" (list .root .component) | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end -}}

{{/* It also takes nodeAnnotations, a regular expression for the keys that may be written. */}}
{{- define "lifeboat.marksPolicy" -}}
{{- $isAgent := eq .component "agent" -}}
{{- $who := ternary "a Lifeboat agent" "Lifeboat's controller" $isAgent -}}
{{ include "lifeboat.policyHead" . }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [pods, pods/status]}
  variables:
    - name: isPod
      expression: request.resource.resource == 'pods'
    # A write to nodes/status can change the metadata too.
    - name: throughStatus
      expression: request.?subResource.orValue('') == 'status'
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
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
    - name: owners
      expression: object.metadata.?ownerReferences.orValue([])
    - name: oldOwners
      expression: oldObject.metadata.?ownerReferences.orValue([])
    - name: ourFinalizers
      expression: "[{{ if not $isAgent }}'lifeboat.sh/drain'{{ end }}]"
    - name: ourTaints
      expression: >-
        '^(lifeboat[.]sh/(evacuating|leaving)|node[.]kubernetes[.]io/out-of-service|aws-node-termination-handler/.*)$'
    - name: kubelets
      expression: "['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable']"
  validations:
    {{- if $isAgent }}
    - expression: >-
        (variables.isPod ? oldObject.spec.?nodeName.orValue('') : request.name) in
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      message: a Lifeboat agent may act only on its own Node
      reason: Forbidden
    {{- end }}
    - expression: >-
        !variables.isPod || request.operation == 'DELETE' || (object.spec == oldObject.spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.changedAnnotations.all(key, key in ['lifeboat.sh/replacing', 'lifeboat.sh/leave-by']) &&
        variables.changedLabels.all(key, key in ['pod-template-hash', 'lifeboat.sh/replacing'] &&
          (!(key in variables.labels) || variables.labels[key] in [variables.oldLabels[?'pod-template-hash'].orValue(''),
            variables.oldLabels[?'lifeboat.sh/replacing'].orValue('')])) &&
        variables.oldOwners.all(each, each in variables.owners) &&
        variables.owners.all(each, each in variables.oldOwners ||
          (each.kind == 'ReplicaSet' && 'lifeboat.sh/replacing' in variables.oldLabels)))
      message: >-
        {{ $who }} may change a pod only to detach it from its ReplicaSet, to give it back, or to tell it when to leave
      reason: Forbidden
    - expression: >-
        !variables.isPod || !variables.throughStatus || (
        variables.changedLabels == [] && variables.changedAnnotations == [] &&
        object.status.all(key, key == 'conditions' || oldObject.status[?key] == object.status[?key]) &&
        oldObject.status.all(key, key == 'conditions' || key in object.status) &&
        object.status.?conditions.orValue([]).filter(each, each.type != 'DisruptionTarget') ==
        oldObject.status.?conditions.orValue([]).filter(each, each.type != 'DisruptionTarget'))
      message: of a pod's status, {{ $who }} may change only the condition DisruptionTarget
      reason: Forbidden
    - expression: >-
        variables.isPod || (
        object.metadata.?finalizers.orValue([]).filter(each, !(each in variables.ourFinalizers)) ==
        oldObject.metadata.?finalizers.orValue([]).filter(each, !(each in variables.ourFinalizers)) &&
        variables.owners == variables.oldOwners &&
        variables.changedLabels.all(key, !variables.throughStatus &&
          (key in ['node.kubernetes.io/exclude-from-external-load-balancers', 'lifeboat.sh/cordoned'] ||
            key.startsWith('aws-node-termination-handler/'))) &&
        variables.changedAnnotations.all(key, key.matches('^({{ .nodeAnnotations }})$')))
      message: of a Node's metadata, {{ $who }} may change only its notices and its own marks
      reason: Forbidden
    - expression: >-
        variables.isPod || (
        object.spec.all(key, key in ['unschedulable', 'taints'] || oldObject.spec[?key] == object.spec[?key]) &&
        oldObject.spec.all(key, key in ['unschedulable', 'taints'] || key in object.spec) &&
        object.spec.?taints.orValue([]).filter(each, !each.key.matches(variables.ourTaints)) ==
        oldObject.spec.?taints.orValue([]).filter(each, !each.key.matches(variables.ourTaints)))
      message: of a Node's spec, {{ $who }} may change only the cordon and its own taints
      reason: Forbidden
    - expression: >-
        variables.isPod || !variables.throughStatus || (
        object.status.all(key, key == 'conditions' || oldObject.status[?key] == object.status[?key]) &&
        oldObject.status.all(key, key == 'conditions' || key in object.status) &&
        object.status.?conditions.orValue([]).filter(each, each.type in variables.kubelets) ==
        oldObject.status.?conditions.orValue([]).filter(each, each.type in variables.kubelets))
      message: of a Node's status, {{ $who }} may change only conditions that are not the kubelet's
      reason: Forbidden
{{ include "lifeboat.policyBinding" . }}
{{- end -}}
