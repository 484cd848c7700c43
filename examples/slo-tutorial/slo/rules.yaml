apiVersion: v1
kind: ConfigMap
metadata:
  name: prometheus-rules
data:
  slo.yaml: |
    # The objective is 99% of requests, so the budget is 0.01. A burn rate of 1 spends it exactly.
    groups:
      - name: slo
        rules:
          - record: shop:requests
            expr: sum(caddy_http_request_duration_seconds_count{server="srv0"})
          - record: shop:errors
            expr: sum(caddy_http_request_duration_seconds_count{server="srv0", code=~"5.."}) or vector(0)
          - record: shop:burn_rate:5s
            expr: rate(shop:errors[5s]) / (rate(shop:requests[5s]) > 0) / 0.01
          - record: shop:burn_rate:30s
            expr: rate(shop:errors[30s]) / (rate(shop:requests[30s]) > 0) / 0.01
          - alert: ErrorBudgetBurn
            # The long window shows that it matters, and the short one that it is still going on.
            expr: shop:burn_rate:30s > 14.4 and shop:burn_rate:5s > 14.4
            for: 2s
            labels: {severity: page}
