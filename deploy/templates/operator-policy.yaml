{{- $argocd := .Values.config.namespaces.argocd }}
# Confines the operator's writes to its own namespace, to those that it made, and to its own objects in Argo CD's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: petri-operator
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: [CREATE, UPDATE, DELETE]}
    excludeResourceRules:
      - {apiGroups: [experiments.illm.io], apiVersions: ['*'], resources: ['*/*'], operations: ['*']}
      - {apiGroups: [''], apiVersions: ['*'], resources: [events], operations: [CREATE]}
  matchConditions:
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:petri'
  variables:
    - name: subject
      expression: 'oldObject != null ? oldObject : object'
    - name: place
      expression: 'has(request.namespace) && request.resource.resource != "namespaces" ? request.namespace : ""'
    - name: isOurs
      expression: has(variables.subject.metadata.labels) && 'experiments.illm.io/uid' in variables.subject.metadata.labels
    - name: isInOurs
      expression: has(namespaceObject.metadata.labels) && 'experiments.illm.io/uid' in namespaceObject.metadata.labels
    - name: isSpentCommandSecret
      expression: >-
        request.operation == 'DELETE' && request.resource.resource == 'secrets' &&
        oldObject.type == 'experiments.illm.io/workflow-secrets'
  validations:
    - expression: >-
        variables.place == '' ? variables.isOurs :
        variables.place == '{{ .Release.Namespace }}' || variables.isInOurs || variables.isSpentCommandSecret ||
        (variables.place == '{{ $argocd }}' && variables.isOurs &&
        request.resource.resource in ['applications', 'appprojects', 'secrets'])
      message: Petri's operator may change only what it made
      reason: Forbidden
---
{{ include "petri.enforce" (dict "name" "petri-operator") }}
---
# A component on a `hub` target could otherwise have Argo CD replace its namespace's quota.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: petri-isolation
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  matchConstraints:
    objectSelector:
      matchLabels: {experiments.illm.io/isolation: 'true'}
    resourceRules:
      - apiGroups: ['', networking.k8s.io]
        apiVersions: [v1]
        resources: [resourcequotas, limitranges, networkpolicies]
        operations: [UPDATE, DELETE]
  validations:
    - expression: '!request.userInfo.username.startsWith("system:serviceaccount:{{ $argocd }}:")'
      message: this object keeps the hub's runs apart, so a component cannot change it. Choose another name
---
{{ include "petri.enforce" (dict "name" "petri-isolation") }}
