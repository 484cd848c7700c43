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
      template: k6-http
      params: {file: round-trip.js, port: "30900"}
  matrix:
    - apps: [minio, seaweedfs]
  method: interleaved
  trials: 10
  metrics:
    - {name: write_time.p50, unit: ms, better: lower}
    - {name: read_time.p50, unit: ms, better: lower}
