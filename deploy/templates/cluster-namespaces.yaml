# Deleting a namespace deletes its objects in no order, and a provider that loses them early leaves machines running.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: petri-cluster-namespaces
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: experiments.illm.io/provider, operator: In, values: [gke, talos, template, vcluster]}
    resourceRules:
      - {apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  validations:
    - expression: has(oldObject.metadata.annotations) && 'experiments.illm.io/emptied' in oldObject.metadata.annotations
      message: >-
        this namespace holds a cluster, whose parts must go first and in order. End its Experiment, or run
        `petri sweep --delete`. To delete it regardless, annotate it with experiments.illm.io/emptied=true
---
{{ include "petri.enforce" (dict "name" "petri-cluster-namespaces") }}
