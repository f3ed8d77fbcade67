apiVersion: lullplane.io/v1
kind: MachineLink
metadata:
  name: karpenter
spec:
  clusterName: sandbox # as in the instances' tags
  mode: Link # start with Report on a real cluster
  graceSeconds: 0 # the sandbox's instance is brand new; keep the default elsewhere
