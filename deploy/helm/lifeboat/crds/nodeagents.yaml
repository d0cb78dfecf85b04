apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeagents.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: NodeAgent
    listKind: NodeAgentList
    plural: nodeagents
    singular: nodeagent
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Nodes, type: string, jsonPath: .spec.nodes}
        - {name: Ready, type: integer, jsonPath: .status.readyAgents}
        - {name: Missing, type: integer, jsonPath: .status.nodesWithoutAgent}
        - {name: Available, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].status'}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].reason'}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Available")].message', priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Which nodes run a report-only Lifeboat agent. It takes a controller with --agent-image.
          type: object
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 57
              message: the name may have at most 57 characters, since it becomes part of a label
          properties:
            spec:
              type: object
              default: {}
              properties:
                nodes:
                  description: Interruptible means those with one of the usual spot labels.
                  type: string
                  enum: [Interruptible, All]
                  default: Interruptible
                nodeSelector:
                  description: Narrows the nodes further, as a label selector or as plain labels.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
                  properties:
                    # Plain labels need any key to be allowed, so the usual slips are refused by name.
                    matchlabels: &labelsSlip
                      description: Refused.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations: [{rule: "false", message: the field is spelt matchLabels}]
                    matchexpressions: &expressionsSlip
                      description: Refused.
                      type: array
                      items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      x-kubernetes-validations: [{rule: "false", message: the field is spelt matchExpressions}]
                    MatchLabels: *labelsSlip
                    matchLabel: *labelsSlip
                    match_labels: *labelsSlip
                    MatchExpressions: *expressionsSlip
                    matchExpression: *expressionsSlip
                    matchLabels:
                      type: object
                      additionalProperties: {type: string}
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, minLength: 1}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                rebootSentinel:
                  description: Agents keep the condition RebootRequired True while this file exists on their node. Its folder is mounted read-only.
                  type: string
                  maxLength: 256
                  pattern: '^(/[-\w][-.\w]*)+/[-.\w]*[-\w]$'
                rebootSentinelDelay:
                  description: How long that file must have gone unmodified before it counts. By default, 10m.
                  type: string
                  pattern: '^([0-9]+[smh])+$'
                cloud:
                  description: Auto goes by each Node's providerID. None reads no metadata, and without rebootSentinel deploys nothing.
                  type: string
                  enum: [Auto, AWS, Azure, GCP, None, auto, aws, azure, gcp, none]
                  default: Auto
                instanceMetadataURL:
                  description: By default, the controller's --metadata-url.
                  type: string
                  pattern: '^https?://\S+$'
                gcpPreemptionNotice:
                  description: The preemption notice that the VMs were created with, such as 0s or 120s.
                  type: string
                  pattern: '^([0-9]+[sm])+$'
                enableSpotInterruptionDraining: {type: boolean, description: Whether to read spot notices.}
                enableScheduledEventDraining: {type: boolean, description: Whether to read scheduled maintenance.}
                enableASGLifecycleDraining: {type: boolean, description: Whether to read the target lifecycle state.}
                dryRun: {type: boolean}
                logLevel: {type: string, enum: [debug, info, warn, error]}
                jsonLogging: {type: boolean}
                probesServerPort:
                  description: On the node's own address.
                  type: integer
                  minimum: 1024
                  maximum: 65535
                  default: 9477
                enablePrometheusServer: {type: boolean}
                prometheusServerPort: {type: integer, minimum: 1024, maximum: 65535}
                progressDeadlineSeconds:
                  description: How long an agent may be unready, or a rollout stand still, before that is Degraded.
                  type: integer
                  minimum: 1
                  default: 60
                resources:
                  description: By default 5m of CPU and 16Mi, with a limit of 64Mi.
                  type: object
                  properties:
                    requests: &quantities
                      type: object
                      additionalProperties: {x-kubernetes-int-or-string: true}
                    limits: *quantities
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                desiredAgents: {type: integer}
                readyAgents: {type: integer}
                nodesWithoutAgent: {type: integer, description: How many nodes should have a Ready agent and do not.}
                conditions:
                  description: Available, Progressing and Degraded.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
