# Pulls an image onto every node each weekday morning. `lullplane run schedule warm-up` does so now.
apiVersion: lullplane.io/v1
kind: Schedule
metadata:
  name: warm-up
spec:
  expression: cron(0 6 ? * MON-FRI *)
  timezone: Europe/Berlin
  maxKept: 5
  manifest:
    kind: ImageListPullJob
    metadata:
      name: warm-up
    spec:
      images: [nginx:1.27]
      imagePullPolicy: Always
      parallelism: 10
