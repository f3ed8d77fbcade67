# For the stack's `schedules` parameter, or `lullplane sandbox up --schedules`.
name: pre-pull
expression: rate(1 day) # a rate also fires when it is created
cluster: sandbox
manifest:
  kind: ImageListPullJob
  metadata:
    generateName: pre-pull-{{date}}-
  spec:
    images: [nginx:1.27, redis:7]
    imagePullPolicy: Always
    parallelism: 10
    completionPolicy:
      ttlSecondsAfterFinished: 604800
---
name: nightly-import
expression: cron(30 2 * * ? *)
timezone: Europe/Berlin
cluster: sandbox
maxActive: 1 # tonight's run is refused while last night's is unfinished
manifest:
  kind: Import
  metadata:
    generateName: orders-{{yesterday}}-
  spec:
    clusterName: shop
    source:
      uri: s3://dumps/shop/{{yesterday}}/
    ttlSecondsAfterFinished: 604800
