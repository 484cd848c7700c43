{{/* A hub has one Petri, so names do not depend on the release's. */}}
{{- define "petri.labels" -}}
app.kubernetes.io/name: petri
{{- end }}

{{- define "petri.config" -}}
{{- $own := dict "apiVersion" "experiments.illm.io/v1alpha1" "kind" "OperatorConfig" "serviceAccount" "petri" "authors" .Values.authors "namespaces" (dict "operator" .Release.Namespace) -}}
{{- mergeOverwrite (deepCopy .Values.config) $own | toYaml -}}
{{- end }}

{{/* Takes `kind` (Role or ClusterRole), `name`, `subjects`, and optionally `namespace` and the binding's own name, `as`. */}}
{{- define "petri.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ .as | default .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "petri.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects: {{- toYaml .subjects | nindent 2 }}
{{- end }}

{{/*
The `group` and `plural` of each object in a cluster template, as a list. A cluster that is still up notes its template
on its namespace, so the operator keeps the right to delete it after that template has left the configuration.
*/}}
{{- define "petri.templateKinds" -}}
{{- $templates := values (.Values.config.providers.templates | default dict) }}
{{- range (lookup "v1" "Namespace" "" "").items }}
{{- if eq (dig "metadata" "labels" "experiments.illm.io/provider" "" .) "template" }}
{{- $templates = append $templates (dig "metadata" "annotations" "experiments.illm.io/cluster-template" "{}" . | fromJson) }}
{{- end }}
{{- end }}
{{- $kinds := dict }}
{{- range $templates }}
{{- range .objects }}
{{- $group := ternary (dir .apiVersion) "" (contains "/" .apiVersion) }}
{{- $plural := required "each object of a cluster template needs its plural" .plural }}
{{- /* Secrets are granted namespace by namespace. */}}
{{- if or $group (ne $plural "secrets") }}
{{- $_ := set $kinds (printf "%s/%s" $group $plural) (dict "group" $group "plural" $plural) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $key := keys $kinds | sortAlpha }}
- {{ get $kinds $key | toJson }}
{{- end }}
{{- end }}

{{/* Takes the `name` of a ValidatingAdmissionPolicy. */}}
{{- define "petri.enforce" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}
