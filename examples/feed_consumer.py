"""Keeps a file with the phase and conditions of every resource, however long it was away.

    python3 examples/feed_consumer.py TABLE_NAME state.json

The first run reads everything, and each later one only what has changed. It needs the stack's consumer policy.
"""

import json
import os
import sys
from datetime import datetime, timedelta

import boto3
from boto3.dynamodb.conditions import Key

table = boto3.resource("dynamodb").Table(sys.argv[1])


def query(**arguments):
    while True:
        reply = table.query(**arguments)
        yield from reply["Items"]
        if "LastEvaluatedKey" not in reply:
            return
        arguments["ExclusiveStartKey"] = reply["LastEvaluatedKey"]


def get(pk, sk):
    return table.get_item(Key={"pk": pk, "sk": sk}, ConsistentRead=True).get("Item", {})


def pages(first, **arguments):
    numbers = Key("sk").between(f"{first:012d}", "9" * 12)
    return query(KeyConditionExpression=Key("pk").eq("#feed") & numbers, ConsistentRead=True, **arguments)


def listed(list_key):
    return {item["pk"] for item in query(IndexName="list", KeyConditionExpression=Key("listKey").eq(list_key))}


def read(key):
    item = get(key, "resource")
    if "manifest" not in item or "status" not in item:
        return {}
    status = json.loads(item["status"])
    conditions = {each["type"]: [each["status"], each["reason"]] for each in status["conditions"]}
    return {item["uid"]: {"key": key, "sequence": int(item["sequence"]), "phase": status["phase"], "conditions": conditions}}


def snapshot():
    # The listing index may lag, so the cursor is a page that is a minute older than the newest.
    cursor, newest = int(get("#feed", "head").get("page", 0)), None
    for page in pages(1, ScanIndexForward=False, Limit=20):
        time = datetime.fromisoformat(page["time"].replace("Z", "+00:00"))
        newest = newest or time
        if time < newest - timedelta(minutes=1):
            break
        cursor = int(page["sk"]) - 1

    clusters = listed("#clusters")
    resources = {}
    for key in clusters.union(*(listed(cluster.split("/")[0]) for cluster in clusters)):
        resources.update(read(key))
    return {"cursor": cursor, "resources": resources}


def follow(resources, transition):
    ref = transition["resource"]
    key = "/".join([ref["cluster"], ref["kind"], ref.get("namespace", ""), ref["name"]])
    # Its past is in the feed of another stack.
    if transition["reason"] == "Restored":
        resources.update(read(key))
    # A resource that is new starts as Pending, and so is not ready.
    pending = {"Ready": ["False", "Pending"], "Reconciling": ["True", "Pending"]}
    known = resources.setdefault(transition["uid"], {"key": key, "sequence": 0, "conditions": pending})
    if transition["sequence"] <= known["sequence"]:
        return
    known.update(sequence=transition["sequence"], phase=transition["to"])
    for condition in transition.get("conditions", []):
        if condition["reason"] == "Cleared":
            known["conditions"].pop(condition["type"], None)
        else:
            known["conditions"][condition["type"]] = [condition["status"], condition["reason"]]


def catch_up(state):
    head = get("#feed", "head").get("page", 0)
    for page in pages(state["cursor"] + 1):
        if int(page["sk"]) != state["cursor"] + 1:
            break
        for transition in json.loads(page["value"]):
            follow(state["resources"], transition)
        state["cursor"] += 1
    if state["cursor"] < head:
        sys.exit("The cursor is too old. Remove the state file, to start again from a snapshot.")


path = sys.argv[2]
state = json.load(open(path)) if os.path.exists(path) else snapshot()
catch_up(state)
with open(f"{path}.new", "w") as file:
    json.dump(state, file)
os.replace(f"{path}.new", path)
# Deleted resources stay in the file, so that a repeated transition cannot bring one back.
living = [each for each in state["resources"].values() if each["phase"] != "Deleted"]
print(json.dumps(sorted(living, key=lambda each: each["key"])))
