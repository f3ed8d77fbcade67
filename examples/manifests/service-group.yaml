# A shop: four stateless services, and the store that they use. Both read the key "password" of the Secret
# shop-store in the namespace "default", which a sandbox already has.
apiVersion: lullplane.io/v1
kind: ServiceGroup
metadata:
  name: shop
spec:
  services:
    - name: web
      image: example/shop-web:1.4
      scale: 2
      resources: { cpu: 0.5, mem: 256 }
      ports: [{ port: 8080, protocol: HTTP }]
      healthCheck: { http: { port: 8080, path: /health } }
      ingress: { hosts: [shop.example.com] }
      depends: [api]
    - name: api
      image: example/shop-api:1.4
      scale: 2
      resources: { cpu: 1, mem: 512 }
      ports: [{ port: 9000, protocol: GRPC }]
      env:
        STORE_HOST: store-0.store.addons--store.svc.cluster.local
        STORE_PASSWORD: { secretKeyRef: { name: shop-store, key: password } }
    - name: worker
      image: example/shop-api:1.4
      cmd: exec shop work --api "$API_HOST:$API_PORT"
      resources: { cpu: 0.25, mem: 256 }
      depends: [api]
    - name: agent
      image: example/log-agent:3
      workload: PerNode
      resources: { cpu: 0.1, mem: 64 }
---
apiVersion: lullplane.io/v1
kind: ServiceGroup
metadata:
  name: store
spec:
  type: addons
  mode: Stateful
  services:
    - name: primary
      image: example/store:7
      resources: { cpu: 1, mem: 1024 }
      ports: [{ port: 6379 }]
      binds: [{ hostPath: data, containerPath: /data }]
      env:
        PASSWORD: { secretKeyRef: { name: shop-store, key: password } }
    - name: replica
      image: example/store:7
      resources: { cpu: 1, mem: 1024 }
      ports: [{ port: 6379 }]
      depends: [primary]
      env:
        PASSWORD: { secretKeyRef: { name: shop-store, key: password } }
        REPLICA_OF: ${PRIMARY_HOST}:${PRIMARY_PORT}
