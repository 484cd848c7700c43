{{/* A hub has one Petri, so names do not depend on the release's. */}}
{{- define "petri.labels" -}}
app.kubernetes.io/name: petri
{{- end }}

{{- define "petri.config" -}}
{{- $own := dict "apiVersion" "experiments.illm.io/v1alpha1" "kind" "OperatorConfig" "authors" .Values.authors "namespaces" (dict "operator" .Release.Namespace) -}}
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
