apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: object-store-comparison
spec:
  description: MinIO and SeaweedFS, writing and reading small objects one at a time.
  template:
    timeouts: {workflow: 2m}
    targets:
      - name: app
        cluster: {type: local}
    workflow:
      template: s3-round-trip
      params: {objects: "100", bytes: "65536"}
  matrix:
    - apps: [minio, seaweedfs]
  method: paired
  trials: 10
  metrics:
    - {name: s3.write_ms, unit: ms, better: lower}
    - {name: s3.read_ms, unit: ms, better: lower}
