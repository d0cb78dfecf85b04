apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: drainrules.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: DrainRule
    listKind: DrainRuleList
    plural: drainrules
    singular: drainrule
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Behavior, type: string, jsonPath: .spec.behavior}
        - {name: Order, type: integer, jsonPath: .spec.order}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Says how to drain the pods that it selects. The first by name counts, and a pod's own annotation beats it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                behavior:
                  description: As the annotation lifeboat.sh/drain.
                  type: string
                  enum: [Evict, Skip, Wait, ReplaceFirst]
                  default: Evict
                order:
                  description: The pods' tier, lowest first. Omitted, it is 0, or 1000 for critical pods.
                  type: integer
                  format: int32
                namespaceSelector:
                  description: The pods' namespaces, as a label selector or as plain labels. Omitted or empty, all.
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
                podSelector:
                  description: The pods, likewise.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
                  properties:
                    matchlabels: *labelsSlip
                    matchexpressions: *expressionsSlip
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
