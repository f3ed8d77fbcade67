# Moves the database "billing" from MySQL to TiDB: imports its dump, then follows the binlog from where that was taken.
# A sandbox has the dump, both databases and both Secrets. The order of the four does not matter.
apiVersion: pingcap.com/v1alpha1
kind: DMCluster
metadata:
  name: dm
spec:
  version: v8.5.7
  openAPI: true
  master: { replicas: 1 }
  worker: { replicas: 1 }
---
apiVersion: lullplane.io/v1
kind: DMSource
metadata:
  name: billing-mysql
spec:
  dmClusterName: dm
  host: mysql.billing.example
  user: dm
  passwordSecretRef: { name: billing-mysql, key: password }
  gtid: true
---
apiVersion: lullplane.io/v1
kind: Import
metadata:
  name: billing
spec:
  clusterName: billing
  source:
    uri: s3://dumps/billing/
  target:
    passwordSecretRef: { name: billing-tidb, key: password }
---
apiVersion: lullplane.io/v1
kind: DMTask
metadata:
  name: billing
spec:
  mode: incremental
  sources:
    - name: billing-mysql
      from: { importName: billing }
  tables:
    - schema: billing
  target:
    host: billing-tidb
    user: root
    passwordSecretRef: { name: billing-tidb, key: password }
