apiVersion: apps.kruise.io/v1beta1
kind: ImageListPullJob
metadata:
  name: warm-caches
spec:
  images:
    - nginx:1.27
    - redis:7
    - registry.example.com/shop/api:4.5
  parallelism: 2
  completionPolicy:
    ttlSecondsAfterFinished: 3600
