apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: maintenances.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: Maintenance
    listKind: MaintenanceList
    plural: maintenances
    singular: maintenance
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Done, type: string, jsonPath: .status.progress}
        - {name: Failed, type: integer, jsonPath: .status.failed}
        - {name: Under Way, type: string, jsonPath: ".status.underWay[0].name"}
        - {name: Hold, type: string, jsonPath: .status.reason}
        - {name: Next Window, type: string, jsonPath: .status.nextWindow, priority: 1}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Takes a pool through steps, a few nodes at a time. It takes a controller with --enable-maintenance.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [steps]
              x-kubernetes-validations:
                - rule: >-
                    self.steps.all(step, step in ['Cordon', 'Drain', 'Reboot', 'Replace'] ||
                    has(self.actions) && self.actions.exists(action, action.name == step))
                  fieldPath: .steps
                  message: each must be Cordon, Drain, Reboot, Replace or the name of one of the actions
              properties:
                nodeSelector:
                  description: The pool, as a label selector or as plain labels. Omitted or empty, all nodes.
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
                      maxItems: 64
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string, minLength: 1}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                          values: {type: array, items: {type: string}}
                        x-kubernetes-validations:
                          - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                            message: In and NotIn need values, and the other operators take none
                nodeNames:
                  description: Of those, only the nodes with these names.
                  type: array
                  minItems: 1
                  maxItems: 5000
                  items: {type: string, maxLength: 253}
                when:
                  description: A node is due each time that one of these conditions comes to hold. Omitted, each node that exists now is, once.
                  type: array
                  minItems: 1
                  maxItems: 16
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, minLength: 1, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                giveUpDrainAfter:
                  description: A node that is not drained by then is restored, and has failed. 0s means never.
                  type: string
                  default: 1h
                  pattern: &duration '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$'
                returnTimeout:
                  description: How long a node gets after a step to be Ready with its static and DaemonSet pods, or to be replaced.
                  type: string
                  default: 15m
                  pattern: *duration
                soak:
                  description: How long to wait after each node, before the next.
                  type: string
                  pattern: *duration
                controlPlane:
                  description: Whether the control plane goes before the other nodes, as a Kubernetes upgrade needs. By default, Last.
                  type: string
                  enum: [First, Last]
                steps:
                  description: What to do to each node, in order. Each is Cordon, Drain, Reboot, Replace or the name of one of the actions.
                  type: array
                  minItems: 1
                  maxItems: 8
                  items: {type: string, maxLength: 40}
                  x-kubernetes-validations:
                    - rule: "!('Replace' in self) || self.indexOf('Replace') == size(self) - 1"
                      message: nothing can follow Replace
                actions:
                  description: Steps of your own.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: has(self.job) != has(self.remediationTemplate)
                        message: needs either job or remediationTemplate
                    properties:
                      name: {type: string, maxLength: 40, pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      job:
                        description: Runs a PodTemplate from the controller's own namespace on the drained node.
                        type: object
                        required: [podTemplate]
                        properties:
                          podTemplate: {type: string, maxLength: 253, pattern: &name '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'}
                          retries: {type: integer, minimum: 0, maximum: 10, description: How often a pod that fails is started again within the timeout.}
                      remediationTemplate:
                        description: Hands the drained node to another remediator.
                        type: object
                        required: [apiVersion, kind, namespace, name]
                        properties:
                          apiVersion: {type: string, maxLength: 317, pattern: '^[a-z0-9][-.a-z0-9]*/[a-z0-9]+$'}
                          kind: {type: string, maxLength: 63, pattern: '^[A-Za-z0-9]+Template$'}
                          namespace: {type: string, maxLength: 63, pattern: *label}
                          name: {type: string, maxLength: 253, pattern: *name}
                      timeout:
                        description: How long it gets to finish. By default, 10m.
                        type: string
                        maxLength: 40
                        pattern: *duration
                        x-kubernetes-validations:
                          - rule: "self.matches('[1-9]')"
                            message: must be more than 0
                maxUnavailable:
                  description: A count, or a percentage that is rounded down but at least 1. Nodes of the pool that are down for any reason count.
                  x-kubernetes-int-or-string: true
                  default: 1
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self > 0 : self.matches('^((100|[1-9][0-9]?)%|[1-9][0-9]*)$')"
                      message: must be a count above 0, or a percentage up to 100%
                windows:
                  description: A node and a step start only inside one. Omitted, at any time.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    properties:
                      days:
                        description: On which it opens. Omitted, all.
                        type: array
                        minItems: 1
                        maxItems: 7
                        items: {type: string, enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]}
                      start: {type: string, pattern: '^([01]?[0-9]|2[0-3]):[0-5][0-9]$', description: "By default, 00:00."}
                      end:
                        description: Unless it is later than the start, on the next day. By default, midnight.
                        type: string
                        pattern: '^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$'
                      timeZone: {type: string, maxLength: 64, description: "Such as Europe/Berlin. By default, UTC."}
                holdWhile:
                  description: No node starts while one of these queries to --prometheus-url has a series, or has no answer.
                  type: array
                  maxItems: 16
                  items: {type: string, minLength: 1, maxLength: 2048}
                maxFailures: {type: integer, minimum: 0, default: 0, description: "With more failed nodes, no further one starts."}
                makeRoom: {type: boolean, description: "As --make-room. By default, only where Replace is taken on Karpenter's nodes."}
                replaceFirst: {type: boolean, description: As --replace-first.}
                force:
                  description: Evicts pods that have no controller, or an emptyDir on disk. Otherwise they stay through a plain reboot, and block any other step.
                  type: boolean
                paused: {type: boolean, description: No further node starts. Those under way are seen through.}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                phase: {type: string, description: "Waiting, Running, Halted, Complete or Incomplete."}
                progress: {type: string}
                nodes: {type: integer, description: How many nodes it is for.}
                done: {type: integer}
                skipped: {type: integer, description: How many a person has restored. They are not done.}
                left: {type: integer, description: "How many left the pool before their turn, and are no longer among its nodes."}
                failed: {type: integer}
                waiting: {type: integer, description: How many are due and have not started.}
                poolSize: {type: integer, description: How many nodes the pool had before its machines were replaced.}
                underWay: &nodes
                  description: Up to 20 nodes.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      phase: {type: string}
                      since: {type: string, format: date-time}
                      message: {type: string}
                failedNodes: *nodes
                warnings: {type: array, items: {type: string}, description: What would keep it from acting.}
                nodeRecords:
                  description: Each node that a step may have acted on and that is not done, so that it is remembered if its Node is deleted.
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                doneNodes: {type: array, items: {type: string}, description: The names of the nodes that are done.}
                lastDone: {type: string, format: date-time, description: When a node was last done.}
                lastProgress: {type: string, format: date-time, description: When a node last moved on. Unset while none is expected to.}
                reason: {type: string, description: What holds the next node.}
                message: {type: string}
                nextWindow: {type: string, format: date-time}
                conditions:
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
