apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: postgres
spec:
  description: PostgreSQL on node port 30432. The user is "postgres", and the password "example".
  sources:
    - path: .
  parameters:
    - {name: fsync, default: "on", description: Whether a commit waits for the disk.}
