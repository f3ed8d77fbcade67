# For the stack's `schedules` parameter, or `lullplane sandbox up --schedules`. Each document becomes a Schedule.
name: pre-pull
expression: rate(1 day) # a rate also runs when it is created
cluster: sandbox
maxKept: 7
manifest:
  kind: ImageListPullJob
  metadata:
    generateName: pre-pull-{{date}}-
  spec:
    images: [nginx:1.27, redis:7]
    imagePullPolicy: Always
    parallelism: 10
---
name: nightly-import
expression: cron(30 2 * * ? *)
timezone: Europe/Berlin
cluster: sandbox
maxKept: 7
manifest:
  kind: Import
  metadata:
    generateName: orders-{{yesterday}}-
  spec:
    clusterName: shop
    source:
      uri: s3://dumps/shop/{{yesterday}}/
    waitForSourceSeconds: 14400 # the dump may be four hours late
    backend: tidb # the local backend takes only empty tables, and so only the first night
    onDuplicate: replace
