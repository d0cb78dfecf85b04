apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evacuations.lifeboat.sh
spec:
  group: lifeboat.sh
  scope: Cluster
  names:
    kind: Evacuation
    listKind: EvacuationList
    plural: evacuations
    singular: evacuation
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Node, type: string, jsonPath: .spec.node}
        - {name: Cause, type: string, jsonPath: '.spec.causes[0].kind'}
        - {name: Outcome, type: string, jsonPath: .spec.outcome}
        - {name: Moved, type: integer, jsonPath: .spec.podsLeftWell}
        - {name: Hurt, type: integer, jsonPath: .spec.podsHurt}
        - {name: Fate, type: string, jsonPath: .spec.nodeFate}
        - {name: Age, type: date, jsonPath: .spec.stages.cordon}
        - {name: Drainer, type: string, jsonPath: .spec.drainer, priority: 1}
        - {name: Group, type: string, jsonPath: .spec.group, priority: 1}
        - {name: Instance, type: string, jsonPath: .spec.instance, priority: 1}
      schema:
        openAPIV3Schema:
          description: What happened to one node, and whom it hurt. The controller writes it, and it outlives the Node.
          type: object
          properties:
            spec:
              type: object
              properties:
                node: {type: string}
                nodeUID: {type: string}
                group: {description: "The node's group, as label=value.", type: string}
                instance: {type: string}
                drainer: {description: "Who drained the node, if that was another tool, as the eviction guard saw it.", type: string}
                causes:
                  description: The notices that called for it, in the order in which they came.
                  type: array
                  items:
                    type: object
                    properties:
                      notice: {type: string}
                      kind: {type: string}
                      source: {type: string}
                      description: {type: string}
                      seen: {type: string}
                      endedAs: {description: "Why the notice ended, if it has.", type: string}
                stages:
                  description: When each stage was reached. Act is when the node was drained, and settle when its workloads served again.
                  type: object
                  additionalProperties: {type: string}
                steps:
                  description: The steps of a repair or a Maintenance that were taken.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      time: {type: string}
                outcome: {description: "Drained, DeadlineMissed, Failed, Unfinished or Cordoned.", type: string}
                failure: {description: Why a Maintenance failed on the node., type: string}
                deadline: {description: "The deadline, if one was stated.", type: string}
                restoreReason: {description: "Who ran lifeboat restore --reason, and why.", type: string}
                retryReason: {description: "Who ran lifeboat retry --reason, and why.", type: string}
                deadlineMissed: {type: boolean}
                unsettled: {description: The workloads were not Ready again in time., type: boolean}
                nodeFate: {description: "Deleted or Restored. Absent while the node is still cordoned.", type: string}
                ended: {description: When the controller saw that., type: string}
                pods: {description: The pods that were to go., type: integer}
                podsLeftWell: {type: integer}
                podsHurt: {type: integer}
                podsLeft: {description: The pods that had not gone., type: integer}
                hurt:
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      name: {type: string}
                      workload: {type: string}
                      harms:
                        description: Of PastBudget, Deleted, GraceCut, LeftAtDeadline, LeftOnNode, Outage, Destroyed and JobFailed.
                        type: array
                        items: {type: string}
                      time: {type: string}
                      grace: {description: "With GraceCut, the seconds that it got.", type: integer}
                      fullGrace: {description: "With GraceCut, the seconds that it should have had.", type: integer}
                moreHurt: {description: The pods that were hurt and are not named., type: integer}
                workloads:
                  description: Each workload that the drain moved, up to 128.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      apiVersion: {type: string}
                      kind: {type: string}
                      name: {type: string}
                      pod: {description: The pod under which an Outage or JobFailed is listed in hurt., type: string}
                      pods: {description: Its pods that were to leave the node., type: integer}
                      readyPods: {description: How many of those were Ready., type: integer}
                      moved: {description: How many of those were told to stop., type: integer}
                      readyBefore: {description: "Its Ready pods on all nodes, before the drain.", type: integer}
                      fewestReady: {description: The fewest that it had during the drain. Absent if it was not watched., type: integer}
                      outageBegan: {description: When it was first seen with no Ready pod., type: string}
                      outageEnded: {description: When it had one again. Absent if that was not seen., type: string}
                      outageSeconds: {type: integer}
                      gaveWay: {description: "Why the drain passed its rollout's limit, or did not replace a pod first.", type: string}
                      jobFailed: {type: boolean}
                      hasEvent: {description: Its Event has been posted., type: boolean}
