# Imports a Dumpling export into the TiDB cluster "shop". A sandbox has both.
apiVersion: lullplane.io/v1
kind: Import
metadata:
  name: orders
spec:
  clusterName: shop
  source:
    uri: s3://dumps/shop/
