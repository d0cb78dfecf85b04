"""The messages that AWS puts on the queue."""

import json
import time
import uuid
from collections.abc import Sequence
from email.utils import formatdate

from lab.api import Json
from lab.waiting import rfc3339


def envelope(source: str, kind: str, detail: Json, age: float = 0) -> Json:
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": kind,
        "source": source,
        "account": "123456789012",
        "time": rfc3339(time.time() - age),
        "region": "us-east-1",
        "resources": [],
        "detail": detail,
    }


def spot(instance: str, action: str = "terminate", age: float = 0) -> Json:
    detail = {"instance-id": instance, "instance-action": action}
    return envelope("aws.ec2", "EC2 Spot Instance Interruption Warning", detail, age)


def rebalance(instance: str) -> Json:
    return envelope("aws.ec2", "EC2 Instance Rebalance Recommendation", {"instance-id": instance})


def state_change(instance: str, state: str, age: float = 0) -> Json:
    return envelope("aws.ec2", "EC2 Instance State-change Notification", {"instance-id": instance, "state": state}, age)


def reservation(instance: str, deadline: float) -> Json:
    detail = {"instance-id": instance, "instance-action": "terminate", "instance-termination-time": rfc3339(deadline)}
    return envelope("aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning", detail)


def health(entities: Sequence[str], start: float, status: str = "upcoming", age: float = 0) -> Json:
    detail = {
        "eventArn": "arn:aws:health:us-east-1::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/lab",
        "service": "EC2",
        "eventTypeCode": "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED",
        "eventTypeCategory": "scheduledChange",
        "statusCode": status,
        "startTime": formatdate(start, usegmt=True),
        "eventDescription": [{"language": "en_US", "latestDescription": "The host is failing."}],
        "affectedEntities": [{"entityValue": each} for each in entities],
    }
    return envelope("aws.health", "AWS Health Event", detail, age)


def hook(detail: Json, age: float = 0) -> Json:
    verb = "launch" if detail["LifecycleTransition"].endswith("LAUNCHING") else "terminate"
    return envelope("aws.autoscaling", f"EC2 Instance-{verb} Lifecycle Action", detail, age)


def sent_straight(fields: Json) -> Json:
    """As Auto Scaling itself sends to a queue or a topic."""
    return {"Service": "AWS Auto Scaling", "Time": rfc3339(time.time()).replace("Z", ".000Z"), **fields}


def through_sns(message: Json) -> Json:
    return {"Type": "Notification", "MessageId": str(uuid.uuid4()), "Message": json.dumps(message)}
