apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairpolicies.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: RepairPolicy
    listKind: RepairPolicyList
    plural: repairpolicies
    singular: repairpolicy
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: Unhealthy, type: integer, jsonPath: .status.unhealthy}
        - {name: Repairing, type: integer, jsonPath: .status.repairing}
        - {name: Max Unhealthy, type: string, jsonPath: .spec.maxUnhealthy}
        - {name: Paused, type: boolean, jsonPath: .spec.paused}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="RepairAllowed")].reason'}
        - {name: Mode, type: string, jsonPath: .spec.mode, priority: 1}
        - {name: Warning, type: string, jsonPath: ".status.warnings[0]", priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Which nodes Lifeboat repairs, when and how. It takes a controller with --enable-node-repair.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: >-
                    self.steps.all(step, step in ['Cordon', 'Drain', 'Reboot', 'Replace'] ||
                    has(self.actions) && self.actions.exists(action, action.name == step))
                  fieldPath: .steps
                  message: each must be Cordon, Drain, Reboot, Replace or the name of one of the actions
              properties:
                nodeSelector:
                  description: The nodes that the policy covers, as a label selector or as plain labels. Omitted or empty, all.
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
                conditions:
                  description: The Node conditions that mean broken. Omitted or empty, the provider's defaults.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, minLength: 1, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason:
                        description: A regular expression, in RE2's syntax, that must be found in the condition's reason.
                        type: string
                        maxLength: 256
                        x-kubernetes-validations:
                          - rule: "''.find(self) == ''"
                            message: must be a regular expression
                      toleration:
                        description: How long a node may be unhealthy before its repair begins.
                        type: string
                        default: 30m
                        pattern: &duration '^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$'
                    x-kubernetes-validations:
                      - rule: "self.type != 'Ready' || self.status != 'True'"
                        message: Ready=True is not a fault
                maxUnhealthy:
                  description: A count, or a percentage that is rounded up. With more unhealthy, none is cordoned or repaired.
                  x-kubernetes-int-or-string: true
                  default: 20%
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 0 : self.matches('^((100|[0-9]?[0-9])%|[0-9]+)$')"
                      message: must be a count, or a percentage up to 100%
                maxConcurrent:
                  description: Repairs under way at a time, each until its node is back or gone.
                  type: integer
                  minimum: 0
                  default: 1
                drainTimeout:
                  description: >-
                    The drain's deadline, from its start. 0s stops the pods at once, past their budgets. Omitted, no budget
                    is passed on a node that is Ready, and one that is not gets 10m.
                  type: string
                  pattern: *duration
                stablePeriod:
                  description: How long a node must be healthy for its repair to be forgotten.
                  type: string
                  default: 2m
                  pattern: *duration
                rebootTimeout:
                  description: How long a rebooted node gets to become healthy. By default, the longer of the toleration and stablePeriod.
                  type: string
                  pattern: *duration
                steps:
                  description: What to try, in order. Each is Cordon, Drain, Reboot, Replace or the name of one of the actions.
                  type: array
                  minItems: 1
                  maxItems: 8
                  items: {type: string, maxLength: 40}
                  default: [Replace]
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
                      - rule: "(has(self.job) ? 1 : 0) + (has(self.fence) ? 1 : 0) + (has(self.remediationTemplate) ? 1 : 0) == 1"
                        message: needs either job or remediationTemplate or fence
                    properties:
                      name: {type: string, maxLength: 40, pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                      job:
                        description: Runs a PodTemplate from the controller's own namespace on the drained node.
                        type: object
                        required: [podTemplate]
                        properties:
                          podTemplate: {type: string, maxLength: 253, pattern: &name '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'}
                          retries: &retries {type: integer, minimum: 0, maximum: 10, description: How often a pod that fails is started again within the timeout.}
                      fence:
                        description: Runs a PodTemplate from the controller's own namespace on another node. Its success must mean that the sick node's machine is off.
                        type: object
                        required: [podTemplate]
                        properties:
                          podTemplate: {type: string, maxLength: 253, pattern: *name}
                          retries: *retries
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
                        description: How long it gets to make the node healthy. By default, 10m.
                        type: string
                        maxLength: 40
                        pattern: *duration
                        x-kubernetes-validations:
                          - rule: "self.matches('[1-9]')"
                            message: must be more than 0
                mode:
                  description: Observe reports all that would be done, and does none of it. By default, Enforce.
                  type: string
                  enum: [Enforce, Observe]
                controlPlane:
                  description: Repairs a control-plane node too, while all the others are healthy.
                  type: boolean
                terminateUngrouped:
                  description: Lets Replace end an EC2 instance that is in no Auto Scaling group, and so will not be re-created.
                  type: boolean
                startupTimeout:
                  description: Replaces a Machine that has failed, or has no Node this long after it was made. Omitted or 0s, never.
                  type: string
                  pattern: *duration
                force:
                  description: Evicts pods that have no controller, or an emptyDir on disk. Otherwise they block the drain of a Ready node.
                  type: boolean
                paused:
                  description: Begins no repair and takes no step, and calls off drains whose machine is untouched.
                  type: boolean
                  default: false
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                nodes: {type: integer, description: How many nodes the policy selects.}
                unhealthy: {type: integer, description: How many of them match a condition now.}
                repairing: {type: integer, description: How many repairs are under way.}
                unhealthyNodes:
                  description: The nodes that are unhealthy or lately were, the first due first, up to 100.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      condition: {type: string}
                      since: {type: string, format: date-time}
                      due: {type: string, format: date-time}
                      phase: {type: string, description: "How far its repair has come, such as Tolerating, Held or Draining."}
                      reason: {type: string, description: What holds its repair back.}
                      message: {type: string}
                warnings:
                  type: array
                  items: {type: string}
                replacements:
                  description: The latest run of replacements, and how many of them were of replacements that had failed.
                  type: object
                  properties:
                    first: {type: string, format: date-time}
                    last: {type: string, format: date-time}
                    failures: {type: integer}
                    controlPlaneNodes: {type: integer}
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
