apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: exporter
spec:
  description: A fixed page of Prometheus series, demo_value{id="N"} N, on port 9100.
  sources:
    - path: .
  parameters:
    - {name: series, type: int, default: "1000"}
