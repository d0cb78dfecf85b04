"""A real moto server on loopback, and what the lab keeps in it."""

import json
import os
import socket
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import boto3
from botocore.config import Config

from lab.api import Json
from lab.lifeboat import SAFE_ENVIRONMENT, require_loopback
from lab.objects import unique
from lab.process import Process, free_port
from lab.waiting import wait_for

REGION = "us-east-1"
MANAGED_TAG = "aws-node-termination-handler/managed"
_IMAGE = "ami-12345678"


class Moto:
    def __enter__(self) -> Self:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._folder = tempfile.TemporaryDirectory(prefix="lifeboat-moto-")
        env = {"PATH": os.environ["PATH"], "MOTO_EC2_LOAD_DEFAULT_AMIS": "false", **SAFE_ENVIRONMENT}
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        self._process = Process(command, Path(self._folder.name) / "moto.log", env)
        wait_for("moto", lambda: self._listens(port), interval=0.1)
        return self

    def _listens(self, port: int) -> bool:
        if self._process.exit_code is not None:
            raise RuntimeError(f"moto has stopped:\n{self._process.log()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._folder.cleanup()


@cache
def client(url: str, service: str) -> Any:
    """The only way in which the lab makes a boto3 client: on loopback, with dummy keys and no proxy."""
    os.environ.update(SAFE_ENVIRONMENT)
    session = boto3.Session(aws_access_key_id="testing", aws_secret_access_key="testing", region_name=REGION)
    config = Config(proxies={}, retries={"max_attempts": 0}, max_pool_connections=16)
    return session.client(service, endpoint_url=require_loopback(url), config=config)


def run_instances(
    url: str, count: int = 1, tag: str | None = MANAGED_TAG, more_tags: Mapping[str, str] | None = None
) -> list[str]:
    pairs = {tag or "Name": "", **(more_tags or {})}
    tags = [{"ResourceType": "instance", "Tags": [{"Key": key, "Value": value} for key, value in pairs.items()]}]
    reply = client(url, "ec2").run_instances(ImageId=_IMAGE, MinCount=count, MaxCount=count, TagSpecifications=tags)
    return [each["InstanceId"] for each in reply["Instances"]]


def add_group(url: str, size: int = 0, name: str = "") -> str:
    name = name or unique("group")
    scaling = client(url, "autoscaling")
    scaling.create_launch_configuration(LaunchConfigurationName=name, ImageId=_IMAGE, InstanceType="t3.micro")
    scaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchConfigurationName=name,
        MinSize=0,
        MaxSize=10,
        DesiredCapacity=size,
        AvailabilityZones=[f"{REGION}a"],
    )
    return name


def run_grouped_instances(url: str, count: int) -> list[str]:
    groups = client(url, "autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=[add_group(url, count)])
    return [each["InstanceId"] for each in groups["AutoScalingGroups"][0]["Instances"]]


class Queue:
    def __init__(self, moto_url: str, url: str | None = None) -> None:
        self._sqs = client(moto_url, "sqs")
        self.url: str = url or self._sqs.create_queue(QueueName=unique("queue"))["QueueUrl"]

    def send(self, *messages: Json | str) -> None:
        bodies: Sequence[str] = [each if isinstance(each, str) else json.dumps(each) for each in messages]
        for start in range(0, len(bodies), 10):
            entries = [{"Id": str(index), "MessageBody": body} for index, body in enumerate(bodies[start : start + 10])]
            self._sqs.send_message_batch(QueueUrl=self.url, Entries=entries)

    def size(self) -> int:
        """Hidden messages count."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        attributes = self._sqs.get_queue_attributes(QueueUrl=self.url, AttributeNames=names)["Attributes"]
        return sum(int(attributes[name]) for name in names)

    def await_empty(self) -> None:
        wait_for("the queue to empty", lambda: self.size() == 0, interval=0.2)
