# Prometheus rules. For the Prometheus operator, this is the spec of a PrometheusRule. Each runbook_url is relative to
# the project's folder: put the address of your copy before it.
#
# A counter can be above 0 when it is first scraped, which increase() does not see. The second half of each such rule does.
groups:
  - name: lifeboat
    rules:
      - alert: LifeboatPodsLost
        expr: >-
          sum by (job) (increase(lifeboat_pods_lost_total[15m]) > 0
          or lifeboat_pods_lost_total > 0 unless last_over_time(lifeboat_pods_lost_total[60m] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: Pods were still on a node at its deadline. `lifeboat history` names them.
          runbook_url: docs/troubleshooting.md#lifeboatpodslost
      - alert: LifeboatBudgetsBypassed
        expr: >-
          sum by (job) (increase(lifeboat_pods_forced_total[15m]) > 0
          or lifeboat_pods_forced_total > 0 unless last_over_time(lifeboat_pods_forced_total[60m] offset 15m))
        labels: {severity: info}
        annotations:
          summary: Pods were deleted past their budgets, as their node was about to go. `lifeboat history` names them.
          runbook_url: docs/troubleshooting.md#lifeboatbudgetsbypassed
      - alert: LifeboatDrainBlocked
        expr: sum by (job) (lifeboat_pods_blocked) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A drain has stalled on pods that cannot go. `lifeboat status` says which, and why.
          runbook_url: docs/troubleshooting.md#lifeboatdrainblocked
      - alert: LifeboatSourceFailing
        expr: sum by (job, source) (rate(lifeboat_source_errors_total[5m])) > 0.02
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Notices may be missed, since their source keeps failing. The log says why.
          runbook_url: docs/troubleshooting.md#lifeboatsourcefailing
      - alert: LifeboatRepairHeld
        expr: >-
          sum by (job, reason) (
          (increase(lifeboat_repair_holds_total[30m]) > 0
          or lifeboat_repair_holds_total > 0 unless last_over_time(lifeboat_repair_holds_total[60m] offset 30m))
          and lifeboat_repair_holds_total{reason=~"TooManyUnhealthy|ZoneUnhealthy|ReplacementsFailing|NoStepLeft|ControlPlane|MissingPrerequisite|StepFailing"})
        labels: {severity: warning}
        annotations:
          summary: A brake holds the repair of a broken node. `lifeboat status` says which.
          runbook_url: docs/troubleshooting.md#lifeboatrepairheld
      - alert: LifeboatMaintenanceHalted
        expr: sum by (job) (lifeboat_maintenances_halted) > 0
        labels: {severity: warning}
        annotations:
          summary: A Maintenance has halted on a node that failed. `lifeboat status` says which, and why.
          runbook_url: docs/troubleshooting.md#lifeboatmaintenancehalted
      - alert: LifeboatMaintenanceStalled
        expr: sum by (job) (lifeboat_maintenances_stalled) > 0
        labels: {severity: warning}
        annotations:
          summary: A Maintenance has not moved for an hour. `lifeboat status` says what it waits for.
          runbook_url: docs/troubleshooting.md#lifeboatmaintenancestalled
      - alert: LifeboatMaintenanceOverdue
        expr: sum by (job) (lifeboat_maintenance_nodes_overdue) > 0
        labels: {severity: warning}
        annotations:
          summary: A node has been due for a week, such as for a reboot. `lifeboat status` says which.
          runbook_url: docs/troubleshooting.md#lifeboatmaintenanceoverdue
      - alert: LifeboatRepairOutOfSteps
        expr: sum by (job) (lifeboat_repairs_out_of_steps) > 0
        labels: {severity: warning}
        annotations:
          summary: A node is still broken, and its repair has no step left. `lifeboat status` says what was tried.
          runbook_url: docs/troubleshooting.md#lifeboatrepairoutofsteps
      # With standaloneAgents there is no controller: leave this one out.
      - alert: LifeboatNoLeader
        expr: sum by (job) (lifeboat_leader) == 0 or absent(lifeboat_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the controller leads, so no node is drained.
          runbook_url: docs/troubleshooting.md#lifeboatnoleader
