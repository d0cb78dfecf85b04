{{- /* RBAC can grant a verb on all pods or Nodes, or on none. These policies narrow that to Lifeboat's own marks. */}}
{{- if .Values.admissionPolicy.create }}
{{- $name := include "lifeboat.fullname" . }}
{{- $autoscalers := "|karpenter[.]sh/do-not-disrupt|cluster-autoscaler[.]kubernetes[.]io/scale-down-disabled" }}
{{- if or .Values.standaloneAgents .Values.nodeAgent.create }}
{{- /* A standalone agent writes its record together with its conditions. */}}
{{- $annotations := ternary (print "lifeboat[.]sh/evacuation|notice[.]lifeboat[.]sh/.*" $autoscalers) "notice[.]lifeboat[.]sh/.*" .Values.standaloneAgents }}
{{- $agent := printf "%s-agent" $name }}
{{ include "lifeboat.marksPolicy" (dict "root" . "name" $agent "component" "agent" "accounts" (list $agent) "nodeAnnotations" $annotations) }}
{{- end }}
{{- if not .Values.standaloneAgents }}
{{- $account := include "lifeboat.serviceAccount" . }}
{{- $annotations := print "lifeboat[.]sh/(evacuation|external-drain|repair|held-by)|(notice|maintenance)[.]lifeboat[.]sh/.*" $autoscalers }}
{{- $accounts := list $account (printf "%s-cleanup" $name) }}
{{ include "lifeboat.marksPolicy" (dict "root" . "name" $name "component" "controller" "accounts" $accounts "nodeAnnotations" $annotations) }}
{{- $policy := dict "root" . "name" (printf "%s-pods" $name) "component" "controller" "accounts" (list $account) }}
{{ include "lifeboat.policyHead" $policy }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [daemonsets]}
  variables:
    - name: isPod
      expression: request.resource.resource == 'pods'
    - name: pod
      expression: "variables.isPod ? object.spec : object.spec.template.spec"
    - name: containers
      expression: variables.pod.containers + variables.pod.?initContainers.orValue([])
  validations:
    - expression: >-
        variables.pod.?serviceAccountName.orValue('default') == (variables.isPod ? 'default' : '{{ $name }}-agent') &&
        !variables.pod.?hostPID.orValue(false) && !variables.pod.?hostIPC.orValue(false) &&
        variables.pod.?volumes.orValue([]).all(each, !has(each.hostPath) || (!variables.isPod && each.name == 'sentinel')) &&
        variables.containers.all(each,
          each.?securityContext.?runAsNonRoot.orValue(false) &&
          !each.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
          each.?securityContext.?capabilities.?add.orValue([]) == [] &&
          each.?volumeMounts.orValue([]).all(mount, mount.name != 'sentinel' || mount.?readOnly.orValue(false)))
      message: Lifeboat's controller may run only unprivileged agents and placeholders
      reason: Forbidden
{{ include "lifeboat.policyBinding" $policy }}
{{- end }}
{{- end }}
