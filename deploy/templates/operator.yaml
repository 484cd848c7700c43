apiVersion: v1
kind: ServiceAccount
metadata:
  name: petri
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: petri-config
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "petri.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: petri
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "petri.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "petri.labels" . | nindent 8 }}
      annotations:
        # The operator reads its configuration once, so a change must replace the pods.
        experiments.illm.io/config: {{ include "petri.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: petri
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [node, /app/bin/petri.js]
          args: [operator, --config, /etc/petri/config.yaml, --port, '8080']
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/petri, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if dig "store" "webIdentity" "" .Values.config }}
            - {name: store-token, mountPath: /var/run/secrets/petri-store, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: petri-config}
        - name: tmp
          emptyDir: {}
        {{- if dig "store" "webIdentity" "" .Values.config }}
        - name: store-token
          projected:
            sources: [{serviceAccountToken: {path: token, audience: sts.amazonaws.com}}]
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "petri.labels" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: petri-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "petri.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: petri
  namespace: {{ .Release.Namespace }}
  labels: {{- include "petri.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "petri.labels" . | nindent 6 }}
{{- end }}
