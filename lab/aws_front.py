"""Stands in front of moto, and adds what it lacks: checks of signatures and permissions, and lifecycle actions."""

import http.client
import json
import re
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from lab import moto
from lab.api import Json
from lab.cluster import REPOSITORY
from lab.servers import Incoming, Reply, Server

IAM_POLICY = json.loads((REPOSITORY / "deploy/aws/iam-policy.json").read_text())
MACHINES_POLICY = json.loads((REPOSITORY / "deploy/aws/iam-policy-machines.json").read_text())
HEARTBEAT = "RecordLifecycleActionHeartbeat"
COMPLETE = "CompleteLifecycleAction"
HOOK_NAME = "drain & <wait>"
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(.+?)/\d+/(.+?)/(.+?)/aws4_request, SignedHeaders=(.+), Signature=(.+)"
)


def actions_of(policy: Json) -> set[str]:
    return {action for statement in policy["Statement"] for action in statement["Action"]}


@dataclass(frozen=True)
class Call:
    service: str
    action: str
    parameters: Json
    key: str
    received: float

    @property
    def permission(self) -> str:
        return f"{self.service}:{self.action.removesuffix('Batch')}"

    def error(self, status: int, code: str, message: str = "") -> Reply:
        if self.service == "sqs":
            return Reply(status, json.dumps({"__type": f"com.amazonaws.sqs#{code}", "message": message}).encode())
        error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        ec2 = self.service == "ec2"
        return Reply(
            status,
            (
                f"<Response><Errors>{error}</Errors></Response>" if ec2 else f"<ErrorResponse>{error}</ErrorResponse>"
            ).encode(),
        )


@dataclass
class Hook:
    """One lifecycle action. It times out as a real one does."""

    detail: Json
    timeout: float
    renewed: float = field(default_factory=time.time)
    heartbeats: list[float] = field(default_factory=list)
    completed: float | None = None

    @property
    def is_active(self) -> bool:
        return self.completed is None and time.time() < self.renewed + self.timeout


class AwsFront(Server):
    def __init__(self, moto_url: str) -> None:
        self._moto_url = moto_url
        self.allowed = actions_of(IAM_POLICY)
        self.secrets = {"testing": "testing"}
        self.fault: Callable[[Call], Reply | bytes | None] = lambda _: None
        self.calls: list[Call] = []
        self.bad_signatures: list[Call] = []
        self.page_size: int | None = None
        self._hooks: list[Hook] = []
        super().__init__()

    def start_hook(
        self,
        instance: str,
        timeout: int = 3600,
        transition: str = "TERMINATING",
        group: str = "",
        name: str = HOOK_NAME,
        **more: str,
    ) -> Hook:
        detail = {
            "AutoScalingGroupName": group or moto.add_group(self._moto_url),
            "LifecycleHookName": name,
            "LifecycleTransition": f"autoscaling:EC2_INSTANCE_{transition}",
        }
        moto.client(self._moto_url, "autoscaling").put_lifecycle_hook(**detail, HeartbeatTimeout=timeout)
        self._hooks.append(
            Hook({**detail, "EC2InstanceId": instance, "LifecycleActionToken": str(uuid.uuid4()), **more}, timeout)
        )
        return self._hooks[-1]

    def of(self, action: str) -> list[Call]:
        return [each for each in self.calls if each.action == action]

    def answer(self, request: Incoming) -> Reply | bytes:
        signed = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        target = request.headers.get("x-amz-target", "")
        parameters = json.loads(request.body) if target else dict(parse_qsl(request.body.decode()))
        action = target.removeprefix("AmazonSQS.") or parameters["Action"]
        call = Call(signed[3] if signed else "sts", action, parameters, signed[1] if signed else "", time.time())
        self.calls.append(call)
        if action != "AssumeRoleWithWebIdentity":
            if not signed or signed[5] != self._signature_by_botocore(request, signed):
                self.bad_signatures.append(call)
                return call.error(403, "SignatureDoesNotMatch")
            if call.permission not in self.allowed:
                code = "UnauthorizedOperation" if call.service == "ec2" else "AccessDenied"
                return call.error(403, code, f"not authorized, request {uuid.uuid4()}")
        faulty = self.fault(call)
        if faulty is not None:
            return faulty
        return self.act_on_hook(call) if action in (HEARTBEAT, COMPLETE) else self._forward(request)

    def _signature_by_botocore(self, request: Incoming, signed: re.Match[str]) -> str:
        key, region, service, names, _ = signed.groups()
        headers = {name: request.headers[name] for name in names.split(";")}
        theirs = AWSRequest(request.method, self.url + request.path, headers, request.body)
        theirs.context["timestamp"] = request.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(key, self.secrets.get(key, "")), service, region)
        return str(signer.signature(signer.string_to_sign(theirs, signer.canonical_request(theirs)), theirs))

    def act_on_hook(self, call: Call) -> Reply:
        asked = {**call.parameters, "EC2InstanceId": call.parameters["InstanceId"]}
        keys = ("AutoScalingGroupName", "LifecycleHookName", "LifecycleActionToken", "EC2InstanceId")
        hook = next((each for each in self._hooks if all(each.detail[key] == asked.get(key) for key in keys)), None)
        if hook is None or not hook.is_active:
            return call.error(400, "ValidationError", "No active Lifecycle Action found with that token")
        if call.action == HEARTBEAT:
            hook.renewed = time.time()
            hook.heartbeats.append(hook.renewed)
        elif asked["LifecycleActionResult"] == "CONTINUE":
            hook.completed = time.time()
        return Reply(body=f"<{call.action}Response><{call.action}Result/></{call.action}Response>".encode())

    def _forward(self, request: Incoming) -> Reply:
        body = request.body
        if self.page_size:
            body = body.replace(b"MaxResults=1000", b"MaxResults=%d" % self.page_size)
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "content-length")}
        with closing(http.client.HTTPConnection(urlsplit(self._moto_url).netloc, timeout=60)) as connection:
            connection.request(request.method, request.path, body, headers)
            response = connection.getresponse()
            content = response.read()
        if issued := re.search(rb"<AccessKeyId>(.+?)<.*<SecretAccessKey>(.+?)<", content, re.DOTALL):
            self.secrets[issued[1].decode()] = issued[2].decode()
        return Reply(response.status, content)
