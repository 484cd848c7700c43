# An image is built, and a pod calls it through a Service of the same node.
apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata: { name: service }
spec:
  targets: [{ name: app, cluster: { type: hub }, components: [{ app: web }] }]
  workflow:
    template: k6-http
    params: { service: web, users: '1', duration: 2s, wait: 2m }
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata: { name: web }
spec:
  sources: [{ path: k8s }]
  images: [{ name: web, context: . }]
