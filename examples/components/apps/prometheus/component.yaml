apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: prometheus
spec:
  description: Prometheus on node port 30090, scraping every second. It loads the rules in a ConfigMap named prometheus-rules.
  sources:
    - path: .
  parameters:
    - {name: scrape, default: "exporter:9100", description: 'What to scrape: host and port, with commas between several.'}
    - {name: alertmanagers, default: "", description: 'Where to send alerts, in the same form.'}
