apiVersion: example.com/v1
kind: PodBudget
metadata:
  name: team
spec:
  pods: 5
