apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: backend
spec:
  description: nginx, answering every request with its own name, on port 8080.
  sources:
    - path: .
  parameters:
    - {name: name, default: backend, description: 'Names the Deployment and the Service, and is the answer.'}
