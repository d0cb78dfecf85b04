# Prometheus rules. For the Prometheus operator, this is the spec of a PrometheusRule.
groups:
  - name: lifeboat
    rules:
      - alert: LifeboatPodsLost
        expr: sum by (job) (increase(lifeboat_pods_lost_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Pods were still on a node at its deadline. The DeadlineMissed Events name them.
      - alert: LifeboatBudgetsBypassed
        expr: sum by (job) (increase(lifeboat_pods_forced_total[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: Pods were deleted past their budgets, as their node was about to go. See the DeadlineDelete Events.
      - alert: LifeboatDrainBlocked
        expr: sum by (job) (lifeboat_pods_blocked) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A drain is blocked. The node's TerminationHandlerDraining condition says by what.
      - alert: LifeboatSourceFailing
        expr: sum by (job, source) (rate(lifeboat_source_errors_total[5m])) > 0.02
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Notices may be missed, since their source keeps failing. The log says why.
      - alert: LifeboatRepairHeld
        expr: sum by (job, reason) (increase(lifeboat_repair_holds_total{reason=~"TooManyUnhealthy|ZoneUnhealthy|ReplacementsFailing|NoStepLeft|ControlPlane|MissingPrerequisite"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A brake holds the repair of a broken node. See `kubectl describe repairpolicies`.
      - alert: LifeboatMaintenanceHalted
        expr: sum by (job) (lifeboat_maintenances_halted) > 0
        labels: {severity: warning}
        annotations:
          summary: A Maintenance has halted on a node that failed. `lifeboat status` says which, and why.
      - alert: LifeboatNoLeader
        expr: sum by (job) (lifeboat_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the controller leads, so no node is drained.
