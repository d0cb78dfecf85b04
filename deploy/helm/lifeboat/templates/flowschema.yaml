{{- if and .Values.flowSchema.create (not .Values.standaloneAgents) }}
# The API server puts all of a service account's requests in one line. In a storm the Lease would wait there behind the
# controller's own evictions, and the leader would lose it. So it gets the level that Kubernetes' own leaders use.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "lifeboat.fullname" . }}-leader-election
  labels: {{- include "lifeboat.labels" (list . "controller") | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 250
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ include "lifeboat.serviceAccount" . | quote }}, namespace: {{ .Release.Namespace | quote }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update, patch]
          namespaces: [{{ .Release.Namespace | quote }}]
{{- end }}
