"""Sends an import and follows it, with boto3 alone. Run it after `eval "$(lullplane sandbox env)"`."""

import json
import os
import sys
import time

import boto3

stack = boto3.client("cloudformation").describe_stacks(StackName=os.environ["LULLPLANE_STACK"])["Stacks"][0]
outputs = {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}
table = boto3.resource("dynamodb").Table(outputs["TableName"])

cluster, name = os.environ["LULLPLANE_CLUSTER"], "orders-from-python"
key = f"{cluster}/Import/default/{name}"
command = {
    "id": sys.argv[1] if len(sys.argv) > 1 else "order-9c1d",
    "action": "apply",
    "cluster": cluster,
    "manifest": {
        "kind": "Import",
        "metadata": {"name": name},
        "spec": {"clusterName": "shop", "source": {"uri": "s3://dumps/shop/"}},
    },
}
# One message group for each resource keeps its commands in order.
boto3.client("sqs").send_message(QueueUrl=outputs["CommandQueueUrl"], MessageBody=json.dumps(command), MessageGroupId=key)


def poll(pk, sk, attribute, is_done=lambda value: True):
    for _ in range(1200):
        item = table.get_item(Key={"pk": pk, "sk": sk}, ConsistentRead=True).get("Item", {})
        if attribute in item and is_done(value := json.loads(item[attribute])):
            return value
        time.sleep(0.5)
    sys.exit(f"timed out waiting for {pk}")


outcome = poll(f"#command/{command['id']}", "outcome", "value")
if outcome["result"] == "Rejected":
    sys.exit(json.dumps(outcome["problems"]))
print(f"{name}: {outcome['result']}")

status = poll(key, "resource", "status", lambda status: status["phase"] in ("Completed", "Failed", "Cancelled"))
print(f"{name}: {status['phase']}")
sys.exit(status["phase"] != "Completed")
