apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pauses.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: Pause
    listKind: PauseList
    plural: pauses
    singular: pause
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Reason, type: string, jsonPath: .spec.reason}
        - {name: By, type: string, jsonPath: '.metadata.annotations.lifeboat\.sh/paused-by'}
        - {name: Until, type: string, jsonPath: .spec.until}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Stops every drain and repair that can wait. It never holds up a cloud's deadline.
          type: object
          properties:
            spec:
              type: object
              properties:
                reason:
                  description: Why, for whoever finds it.
                  type: string
                  maxLength: 1024
                until:
                  description: When it ends by itself. Omitted, it stands until it is deleted.
                  type: string
                  format: date-time
                nodeSelector:
                  description: The nodes that it covers, as a label selector or as plain labels. Omitted or empty, all.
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
