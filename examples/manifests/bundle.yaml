# Plain Kubernetes objects. The Cluster's settings.Bundle.allow must list their types, as a sandbox's does.
apiVersion: lullplane.io/v1
kind: Bundle
metadata:
  name: greeter
spec:
  objects:
    - apiVersion: v1
      kind: ConfigMap
      metadata: { name: greeter }
      data: { GREETING: hello }
    - apiVersion: apps/v1
      kind: Deployment
      metadata: { name: greeter }
      spec:
        replicas: 2
        selector: { matchLabels: { app: greeter } }
        template:
          metadata: { labels: { app: greeter } }
          spec:
            containers:
              - name: greeter
                image: shop/greeter:1
                envFrom: [{ configMapRef: { name: greeter } }]
    - apiVersion: v1
      kind: Service
      metadata: { name: greeter }
      spec:
        selector: { app: greeter }
        ports: [{ port: 80, targetPort: 8080 }]
