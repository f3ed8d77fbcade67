# Pre-pulls an image and then deploys it, in the canary cluster first. In a sandbox, that is the first cluster.
apiVersion: lullplane.io/v1
kind: Rollout
metadata:
  name: storefront
spec:
  resources:
    - kind: ImageListPullJob
      metadata: { name: storefront-images }
      spec: { images: ['shop/storefront:1'], parallelism: 3 }
    - kind: ServiceGroup
      metadata: { name: storefront }
      spec:
        services:
          - name: storefront
            image: shop/storefront:1
            resources: { cpu: 0.1, mem: 128 }
            env: { CLUSTER: '{{cluster.name}}' }
          # A Job that fails stops a release at once. Pods that crash do so only at their deadline.
          - name: self-test
            workload: Job
            image: shop/storefront:1
            args: [--self-test]
            resources: { cpu: 0.1, mem: 128 }
  stages:
    - { name: canary, clusterSelector: { matchLabels: { ring: canary } }, bakeSeconds: 1 }
    - { name: prod, clusterSelector: { matchLabels: { ring: prod } }, maxConcurrent: 25%, optional: true }
  onFailure: Rollback
