rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'lifeboat_leader{job="c",pod="a"}', values: 1x60}
      - {series: 'lifeboat_leader{job="c",pod="b"}', values: 0x60}
      - {series: 'lifeboat_pods_lost_total{job="c"}', values: 3x60}
      - {series: 'lifeboat_pods_forced_total{job="c"}', values: 3x60}
      - {series: 'lifeboat_pods_blocked{job="c"}', values: 0x40 2x20}
      - {series: 'lifeboat_source_errors_total{job="c",source="queue"}', values: 0x55 1x5}
      - {series: 'lifeboat_repair_holds_total{job="c",reason="TooManyRepairs"}', values: 0+1x60}
      - {series: 'lifeboat_maintenances_halted{job="c"}', values: 0x60}
      - {series: 'lifeboat_maintenances_stalled{job="c"}', values: 0x60}
      - {series: 'lifeboat_maintenance_nodes_overdue{job="c"}', values: 0x60}
      - {series: 'lifeboat_repairs_out_of_steps{job="c"}', values: 0x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 59m, exp_samples: []}
  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'lifeboat_leader{job="c",pod="a"}', values: 0x60}
      - {series: 'lifeboat_pods_lost_total{job="c"}', values: 0x55 1x5}
      - {series: 'lifeboat_pods_forced_total{job="c"}', values: 0x55 1x5}
      - {series: 'lifeboat_pods_blocked{job="c"}', values: 2x60}
      - {series: 'lifeboat_source_errors_total{job="c",source="queue"}', values: 0+15x60}
      - {series: 'lifeboat_repair_holds_total{job="c",reason="ZoneUnhealthy"}', values: 0x55 1x5}
      - {series: 'lifeboat_maintenances_halted{job="c"}', values: 0x55 1x5}
      - {series: 'lifeboat_maintenances_stalled{job="c"}', values: 0x55 1x5}
      - {series: 'lifeboat_maintenance_nodes_overdue{job="c"}', values: 0x55 1x5}
      - {series: 'lifeboat_repairs_out_of_steps{job="c"}', values: 0x55 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="LifeboatPodsLost"}', value: 1}
          - {labels: '{alertname="LifeboatBudgetsBypassed"}', value: 1}
          - {labels: '{alertname="LifeboatDrainBlocked"}', value: 1}
          - {labels: '{alertname="LifeboatSourceFailing"}', value: 1}
          - {labels: '{alertname="LifeboatRepairHeld"}', value: 1}
          - {labels: '{alertname="LifeboatMaintenanceHalted"}', value: 1}
          - {labels: '{alertname="LifeboatMaintenanceStalled"}', value: 1}
          - {labels: '{alertname="LifeboatMaintenanceOverdue"}', value: 1}
          - {labels: '{alertname="LifeboatRepairOutOfSteps"}', value: 1}
          - {labels: '{alertname="LifeboatNoLeader"}', value: 1}
  - name: no replica runs, and counters that were first seen above 0
    interval: 1m
    input_series:
      - {series: 'lifeboat_leader{job="c",pod="a"}', values: 1x50 stale}
      - {series: 'lifeboat_pods_lost_total{job="c"}', values: _x55 1x5}
      - {series: 'lifeboat_pods_forced_total{job="c"}', values: _x55 1x5}
      - {series: 'lifeboat_repair_holds_total{job="c",reason="NoStepLeft"}', values: _x55 1x5}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="LifeboatPodsLost"}', value: 1}
          - {labels: '{alertname="LifeboatBudgetsBypassed"}', value: 1}
          - {labels: '{alertname="LifeboatRepairHeld"}', value: 1}
          - {labels: '{alertname="LifeboatNoLeader"}', value: 1}
