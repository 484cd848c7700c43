apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: seaweedfs-tutorial
spec:
  description: Objects are written to SeaweedFS over S3 and read back, and it stays up to explore.
  ttl: 2h
  timeouts: {workflow: 2m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: seaweedfs
  tutorial:
    services:
      - {name: s3, service: seaweedfs, port: 8333}
      - {name: filer, service: seaweedfs, port: 8888}
  workflow:
    template: s3-round-trip
    completion: {mode: manual}
    params: {objects: "10", bytes: "1048576"}
  hypothesis:
    claim: Every object comes back byte for byte, and S3 gives none to a request with no key.
    successCriteria:
      - {metric: s3.verified, operator: gte, value: 10}
