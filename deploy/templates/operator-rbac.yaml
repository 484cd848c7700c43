{{- $config := .Values.config }}
{{- $operator := list (dict "kind" "ServiceAccount" "name" "petri" "namespace" .Release.Namespace) }}
{{- $talos := $config.providers.talos }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: petri-operator
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: [experiments.illm.io]
    resources: [experiments, comparisons]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [experiments.illm.io]
    resources: [schedules]
    verbs: [get, list, watch]
  - apiGroups: [experiments.illm.io]
    resources: [experiments/status, comparisons/status, schedules/status]
    verbs: [patch, update]
  - apiGroups: [experiments.illm.io]
    resources: [components]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [workflowtemplates, clusterworkflowtemplates]
    verbs: [get, list]
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [list, watch]
  # RBAC cannot name a namespace that does not exist yet. The policy in operator-policy.yaml confines these writes.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ['']
    resources: [configmaps, serviceaccounts, events]
    verbs: [create]
  - apiGroups: ['']
    resources: [limitranges, resourcequotas]
    verbs: [get, create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, delete]
  # A new round of a run replaces what its workflow reads.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [update]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [petri-workflow, petri-secrets]
    verbs: [bind]
  # The results: what ran where, and why it failed.
  - apiGroups: ['']
    resources: [pods, events, nodes, services]
    verbs: [list]
  # What a workflow leaves running in the run's namespace must not wait for that namespace to go.
  - apiGroups: ['']
    resources: [pods, services]
    verbs: [delete]
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
  # When a workflow's load starts.
  - apiGroups: ['']
    resources: [pods]
    verbs: [watch]
  {{- if $config.policy.hubTargetNamespaces }}
  # Queries to a Prometheus on a `hub` target.
  - apiGroups: ['']
    resources: [services, services/proxy]
    verbs: [get]
  # Why a deployment is stuck, what crashes during the workflow, and which Jobs have a TTL.
  - apiGroups: ['']
    resources: [pods, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets]
    verbs: [list]
  # Which pods an update has left with an old configuration.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, patch]
  # Whether a run's NetworkPolicies and autoscalers are in force.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  # Which disks outlast a run.
  - apiGroups: ['']
    resources: [persistentvolumes]
    verbs: [list]
  # The API server's addresses, from which its proxy reaches a run's pods.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    resourceNames: [kubernetes]
    verbs: [get]
  {{- end }}
  {{- if .Values.rbac.networkFaults }}
  - apiGroups: ['']
    resources: [pods, services]
    verbs: [get, create]
  - apiGroups: ['']
    resources: [services, pods/ephemeralcontainers]
    verbs: [patch]
  - apiGroups: ['']
    resources: [pods/proxy]
    verbs: [get, create, patch, delete]
  {{- end }}
  {{- if .Values.rbac.kubeletStats }}
  - apiGroups: ['']
    resources: [nodes/proxy]
    verbs: [get]
  {{- end }}
  {{- if $config.providers.gke }}
  - apiGroups: [container.gcp.m.upbound.io, container.gcp.upbound.io]
    resources: [clusters]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [gcp.m.upbound.io, gcp.upbound.io]
    resources: [clusterproviderconfigs, providerconfigs]
    verbs: [get]
  {{- end }}
  {{- range $kind := include "petri.templateKinds" . | fromYamlArray }}
  - apiGroups: [{{ quote $kind.group }}]
    resources: [{{ quote $kind.plural }}]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  {{- if $talos }}
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machinedeployments]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [taloscontrolplanes]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [talosconfigtemplates]
    verbs: [get, create]
  {{- range $talos.infrastructure }}
  - apiGroups: [{{ dir .apiVersion | quote }}]
    resources: [{{ printf "%ss" (lower .kind) | quote }}]
    verbs: [get, create, patch]
  {{- else }}
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [gcpclusters, gcpmachinetemplates]
    verbs: [get, create]
  {{- end }}
  {{- end }}
---
{{ include "petri.binding" (dict "kind" "ClusterRole" "name" "petri-operator" "subjects" $operator) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: petri-delivery
  namespace: {{ $config.namespaces.argocd }}
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications, appprojects]
    verbs: [get, create, patch, delete]
---
{{ include "petri.binding" (dict "kind" "Role" "name" "petri-delivery" "namespace" $config.namespaces.argocd "subjects" $operator) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: petri-leader
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
{{ include "petri.binding" (dict "kind" "Role" "name" "petri-leader" "namespace" .Release.Namespace "subjects" $operator) }}
---
# Never bound for the whole hub. The operator binds it in each namespace that it makes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: petri-secrets
  labels: {{- include "petri.labels" . | nindent 4 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
{{- $namespaces := concat (list .Release.Namespace $config.namespaces.argocd) .Values.rbac.secretNamespaces }}
{{- range .Values.authors }}
{{- $namespaces = append $namespaces .namespace }}
{{- end }}
{{- range uniq $namespaces }}
---
{{ include "petri.binding" (dict "kind" "ClusterRole" "name" "petri-secrets" "namespace" . "subjects" $operator) }}
{{- end }}
