{{- if include "lifeboat.guards" . }}
{{- $name := printf "%s-guard" (include "lifeboat.fullname" .) }}
{{- $component := list . "controller" }}
{{- $labels := include "lifeboat.labels" $component | nindent 4 }}
{{- $account := include "lifeboat.serviceAccount" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lifeboat.labels" (list . "guard") | nindent 4 }}
spec:
  selector: {{- include "lifeboat.selector" $component | nindent 4 }}
  ports: [{name: https, port: 443, targetPort: {{ include "lifeboat.guardPort" . }}}]
---
# The controller fills it. The right to create a Secret could not be limited to one name.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels }}
---
# The controller sets caBundle and the path.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
webhooks:
  - name: eviction-guard.lifeboat.sh
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" .Release.Namespace | uniq | toJson }}}
    # A drain that races a deadline never waits for this webhook, dead or alive.
    matchConditions:
      - name: not-lifeboats-own
        expression: >-
          !(request.userInfo.username in [
          'system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}',
          'system:serviceaccount:{{ .Release.Namespace }}:{{ include "lifeboat.fullname" . }}-agent']) &&
          !('lifeboat.sh/own-eviction' in object.metadata.?annotations.orValue({}))
{{- if .Values.admissionPolicy.create }}
{{- /* With a free hand here, the controller's token could have any Secret of the cluster sent to any address. */}}
{{- $policy := dict "root" . "name" $name "component" "controller" "accounts" (list $account) }}
{{ include "lifeboat.policyHead" $policy }}
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [validatingwebhookconfigurations]
  validations:
    - expression: >-
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        size(object.webhooks) == size(oldObject.webhooks) &&
        dyn(object.webhooks).all(now, dyn(oldObject.webhooks).exists(before,
          now.all(key, key == 'clientConfig' || before[?key] == now[?key]) && before.all(key, key in now) &&
          ['name', 'namespace', 'port'].all(key, now.clientConfig.service[?key] == before.clientConfig.service[?key])))
      message: of its webhook, Lifeboat's controller may change only the caBundle and the path
      reason: Forbidden
{{ include "lifeboat.policyBinding" $policy }}
{{- end }}
{{- end }}
