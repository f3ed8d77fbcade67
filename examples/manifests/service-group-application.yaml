# An application with its database, fit for the restricted Pod Security Standard. It reads the key "password" of the
# Secret shop-store in the namespace "default", which a sandbox already has.
apiVersion: lullplane.io/v1
kind: ServiceGroup
metadata:
  name: tickets
spec:
  rolloutOrder: Dependencies
  restartOnChange: true
  defaults:
    podSecurityContext: { runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: { type: RuntimeDefault } }
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
  services:
    - name: db
      workload: Stateful
      image: postgres:17
      resources: { cpu: 1, mem: 2Gi }
      ports: [{ port: 5432 }]
      env:
        POSTGRES_PASSWORD: { secretKeyRef: { name: shop-store, key: password } }
        PGDATA: /data/pg
      volumes: [{ name: data, mountPath: /data, size: 100Gi }]
    - name: migrate
      workload: Job
      image: example/tickets:1
      args: [migrate]
      resources: { cpu: 200m, mem: 256Mi }
      depends: [db]
    - name: api
      image: example/tickets:1
      resources: { cpu: 500m, mem: 512Mi }
      depends: [db, migrate]
      ports: [{ port: 80, targetPort: 8080, protocol: HTTP }]
      env:
        DATABASE_URL: postgres://postgres:$(DB_PASSWORD)@$(DB_HOST)/tickets
        DB_PASSWORD: { secretKeyRef: { name: shop-store, key: password } }
      files: { /etc/tickets.toml: "page_size = 50\n" }
      readinessProbe: { httpGet: { path: /ready, port: 8080 } }
      autoscaling: { min: 2, max: 10, cpu: 75 }
      disruptionBudget: { minAvailable: 1 }
      ingress: { hosts: [tickets.example.com], tls: { secretName: tickets-tls } }
    - name: worker
      image: example/tickets-mailer:1
      scale: external
      resources: { cpu: 100m, mem: 128Mi }
      depends: [migrate]
    - name: report
      workload: CronJob
      schedule: 30 4 * * *
      image: example/tickets:1
      args: [report]
      resources: { cpu: 200m, mem: 256Mi }
