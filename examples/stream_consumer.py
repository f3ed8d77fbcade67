"""A Lambda handler for the table's stream. Give its event source mapping this filter:

    {"dynamodb": {"NewImage": {"transitions": {"S": [{"exists": true}]}}}}

To try it on saved records: `python3 examples/stream_consumer.py < event.json`.
"""

import json
import sys


def handler(event, _context):
    for record in event["Records"]:
        # Delivery is at least once: a real consumer remembers the last sequence of each uid, and skips up to it.
        for transition in json.loads(record["dynamodb"]["NewImage"]["transitions"]["S"]):
            resource = transition["resource"]
            what = transition["to"] if transition["type"] == "Phase" else transition["reason"]
            print(f"{resource['kind']}/{resource['name']} #{transition['sequence']} {what}")


if __name__ == "__main__":
    handler(json.load(sys.stdin), None)
