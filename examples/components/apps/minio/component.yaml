apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: minio
spec:
  description: MinIO, with S3 on node port 30900. The access key is "example", and the secret key "example-secret".
  sources:
    - path: .
