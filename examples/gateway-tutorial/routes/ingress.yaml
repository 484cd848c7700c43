apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: routes
spec:
  rules:
    - host: store.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: store, port: {number: 8080}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 8080}}}}
    - host: blog.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: blog, port: {number: 8080}}}}
