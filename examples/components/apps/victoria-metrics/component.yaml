apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: victoria-metrics
spec:
  description: VictoriaMetrics on node port 30090, scraping every second.
  sources:
    - path: .
  parameters:
    - {name: scrape, default: "exporter:9100", description: 'What to scrape: host and port, with commas between several.'}
