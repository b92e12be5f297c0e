# Sample rules with a monthly budget for each of two teams. The alert fires when a team has spent 80% of its own.
# The cost leaves out hours with no price, which gpumon_team_month_unpriced_gpu_hours counts.
groups:
  - name: gpu-budgets
    rules:
      - {record: "team:gpu_budget", expr: vector(20000), labels: {billing_team: vision, billing_currency: USD}}
      - {record: "team:gpu_budget", expr: vector(5000), labels: {billing_team: speech, billing_currency: USD}}
      - alert: GpuBudgetNearlySpent
        # The range keeps the alert firing while the operator restarts.
        expr: max by (billing_team, billing_currency) (max_over_time(gpumon_team_month_cost[10m])) / team:gpu_budget > 0.8
        labels: {severity: warning}
        annotations:
          summary: Team {{ $labels.billing_team }} has spent {{ $value | humanizePercentage }} of this month's GPU budget.
