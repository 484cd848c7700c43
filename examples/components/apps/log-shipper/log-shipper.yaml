apiVersion: apps/v1
kind: Deployment
metadata:
  name: log-shipper
spec:
  selector:
    matchLabels: {app: log-shipper}
  template:
    metadata:
      labels: {app: log-shipper}
    spec:
      serviceAccountName: log-shipper
      # A shell does not stop on SIGTERM.
      securityContext: {runAsUser: 1000}
      containers:
        - name: log-shipper
          image: petri.local/kubernetes-client/curl
          command:
            - sh
            - -c
            - |
              # The log is read from its start each time. A line's hash is its id, so none is indexed twice.
              while sleep 1; do
                kubectl logs --follow "deployment/$NAME" | while read -r line; do
                  id=$(printf %s "$line" | sha1sum | cut -c 1-40)
                  curl -fsS -o /dev/null --retry 120 --retry-delay 1 --retry-connrefused \
                    --json "$line" "http://opensearch:9200/$NAME/_doc/$id"
                done
              done
          env: [{name: NAME, value: $(params.deployment)}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: log-shipper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: log-shipper
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get]}
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: log-shipper
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: log-shipper}
subjects:
  - {kind: ServiceAccount, name: log-shipper}
