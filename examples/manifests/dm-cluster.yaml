# TiDB Data Migration: three masters and two workers. This is tidb-operator's own format.
apiVersion: pingcap.com/v1alpha1
kind: DMCluster
metadata:
  name: migration
spec:
  version: v8.5.7
  configUpdateStrategy: RollingUpdate
  master:
    replicas: 3
    storageSize: 10Gi
    requests: { cpu: 500m, memory: 1Gi }
    config: |
      rpc-timeout = "40s"
  worker:
    replicas: 2
    storageSize: 100Gi
    recoverFailover: true
