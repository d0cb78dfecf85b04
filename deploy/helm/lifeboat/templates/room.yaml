{{- if include "lifeboat.makesRoom" . }}
{{- if .Values.standaloneAgents }}
{{- fail "makeRoom needs the controller: an agent that may create pods could run code on every node" }}
{{- end }}
# The lowest that cluster-autoscaler still adds a node for.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: lifeboat-placeholder
  labels: {{- include "lifeboat.labels" (list . "controller") | nindent 4 }}
value: -10
preemptionPolicy: Never
description: Lifeboat's placeholders, which hold room for pods that are about to move, and give way to any other pod.
{{- end }}
