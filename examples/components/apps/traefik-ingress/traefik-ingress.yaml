apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik-ingress
spec:
  selector:
    matchLabels: {app: traefik-ingress}
  template:
    metadata:
      labels: {app: traefik-ingress}
    spec:
      serviceAccountName: traefik-ingress
      securityContext: {runAsUser: 1000}
      containers:
        - name: traefik
          image: petri.local/traefik
          command:
            - traefik
            - --entryPoints.web.address=:8000
            - --providers.kubernetesIngress
            - --providers.providersThrottleDuration=100ms
            - --api.insecure
            - --ping
            - --global.checkNewVersion=false
            - --global.sendAnonymousUsage=false
          readinessProbe: {httpGet: {port: 8080, path: /ping}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: traefik-ingress
spec:
  type: NodePort
  selector: {app: traefik-ingress}
  ports:
    - {name: web, port: 8000, nodePort: 30080}
    - {name: api, port: 8080, nodePort: 30081}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: traefik-ingress
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: traefik-ingress
rules:
  - {apiGroups: [""], resources: [services, secrets, nodes], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: traefik-ingress
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik-ingress}
subjects:
  - {kind: ServiceAccount, name: traefik-ingress, namespace: default}
