# An Experiment spends money, so this is not folded into Kubernetes' own `edit` role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: petri-author
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: [experiments.illm.io]
    resources: [experiments, comparisons, schedules]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [workflowtemplates]
    verbs: [get, list]
  - apiGroups: ['']
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: petri-viewer
  labels:
    {{- include "petri.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
  - apiGroups: [experiments.illm.io]
    resources: [experiments, comparisons, schedules]
    verbs: [get, list, watch]
---
# With the next role, what the command line reads to check a manifest before it sends it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: petri-catalog-reader
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: [experiments.illm.io]
    resources: [components]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [clusterworkflowtemplates]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: petri-config-reader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [petri-config]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
{{- $everyone := list }}
{{- range $index, $team := .Values.authors }}
{{- $everyone = concat $everyone $team.subjects }}
---
{{ include "petri.binding" (dict "kind" "ClusterRole" "name" "petri-author" "as" (printf "petri-author-%d" $index) "namespace" (required "each of authors needs a namespace" $team.namespace) "subjects" $team.subjects) }}
{{- end }}
{{- with $everyone }}
---
{{ include "petri.binding" (dict "kind" "ClusterRole" "name" "petri-catalog-reader" "subjects" .) }}
---
{{ include "petri.binding" (dict "kind" "Role" "name" "petri-config-reader" "namespace" $.Release.Namespace "subjects" .) }}
{{- end }}
