apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app: postgres}
  template:
    metadata:
      labels: {app: postgres}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      initContainers:
        - name: initdb
          image: petri.local/postgresql
          command:
            - sh
            - -ec
            - |
              [ ! -e /data/postgres/PG_VERSION ] || exit 0
              echo example >/tmp/password
              initdb --username=postgres --pwfile=/tmp/password --auth=scram-sha-256 --no-sync /data/postgres
              echo 'host all all all scram-sha-256' >>/data/postgres/pg_hba.conf
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: postgres
          image: petri.local/postgresql
          command: [postgres, -D, /data/postgres, -c, "listen_addresses=*", -c, fsync=$(params.fsync)]
          readinessProbe: {exec: {command: [pg_isready, --host=127.0.0.1]}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  type: NodePort
  selector: {app: postgres}
  ports:
    - {port: 5432, nodePort: 30432}
