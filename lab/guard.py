"""The chart's webhook for the eviction guard, for replicas that are processes on loopback and not pods."""

import base64
import http.client
import json
import socket
import ssl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import yaml

from lab.api import Api, ApiError, Json
from lab.cluster import Cluster
from lab.helm import CHART, helm
from lab.lifeboat import Lifeboat
from lab.objects import Namespace
from lab.process import free_port
from lab.relays import Balancer
from lab.waiting import wait_for

NAME = "lifeboat-guard"
CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
CONFIGURATION = f"{CONFIGURATIONS}/{NAME}"


def is_guarding(api: Api) -> bool:
    """Whether a dry run, as `lifeboat check` sends it, reaches a replica that can judge evictions."""
    metadata = {"name": "probe", "annotations": {"lifeboat.sh/check": "true"}}
    try:
        api.create("/api/v1/namespaces/default/pods/probe/eviction?dryRun=All", {"metadata": metadata})
    except ApiError as error:
        return "guard is working" in str(error)
    return False


def review_of(pod: Json, **more: object) -> str:
    """What the API server would send for the pod's eviction."""
    names = {"name": pod["metadata"]["name"], "namespace": pod["metadata"]["namespace"]}
    request = {
        **names,
        "uid": uuid.uuid4().hex,
        "operation": "CREATE",
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "subResource": "eviction",
        "userInfo": {"username": "somebody"},
        "object": {"metadata": names},
    }
    return json.dumps({"request": request | more})


class Guard:
    """It has a namespace of its own, since the guard leaves that one's pods alone."""

    def __init__(self, cluster: Cluster) -> None:
        self.api = cluster.api
        self.space = Namespace(cluster.api)
        self.host = f"{NAME}.{self.space.name}.svc"
        self.secret_path = f"{self.space.path}/secrets/{NAME}"
        self._folder = cluster.folder
        self.service = Balancer()
        self.user = cluster.add_controller_user(self.space.name)
        subject = {"kind": "User", "name": self.user.name}
        cluster.grant("lifeboat-controller-guard", subject)
        cluster.grant("lifeboat-controller-guard-namespaced", subject, self.space.name)
        self.kubeconfig = cluster.kubeconfig(self.user.identity)
        flags = (f"--namespace={self.space.name}", "--show-only=templates/guard.yaml")
        text = helm(
            "template", "lifeboat", CHART, *flags, folder=cluster.folder, values={"evictionGuard": {"enabled": True}}
        )
        made = {each["kind"]: each for each in yaml.safe_load_all(text)}
        alias = {"metadata": {"name": NAME}, "spec": {"type": "ExternalName", "externalName": "localhost"}}
        self.api.create(f"{self.space.path}/services", alias)
        self.api.create(f"{self.space.path}/secrets", made["Secret"])
        self.api.create(CONFIGURATIONS, made["ValidatingWebhookConfiguration"])
        self.route_to(self.service.port)

    def route_to(self, port: int) -> None:
        self.configure({"service": {"port": port}})

    def configure(self, client_config: Json) -> None:
        self.api.patch(
            CONFIGURATION, {"webhooks": [{"name": "eviction-guard.lifeboat.sh", "clientConfig": client_config}]}
        )

    def client_config(self) -> Json:
        return dict(self.api.get(CONFIGURATION)["webhooks"][0]["clientConfig"])

    def secret(self) -> dict[str, bytes]:
        return {key: base64.b64decode(value) for key, value in self.api.get(self.secret_path).get("data", {}).items()}

    def replica(self) -> tuple[int, list[str]]:
        """A port, and the arguments of a controller that serves on it."""
        port = free_port()
        own = [f"--kubeconfig={self.kubeconfig}", f"--pod-namespace={self.space.name}", "--listen-address=127.0.0.1"]
        return port, ["controller", *own, "--enable-eviction-guard", f"--eviction-guard-port={port}"]

    @contextmanager
    def lone_replica(self, *flags: str) -> Iterator[tuple[Lifeboat, int]]:
        """One replica and its port, which the API server calls with nothing in between."""
        port, arguments = self.replica()
        self.route_to(port)
        controller = Lifeboat([*arguments, *flags], self._folder)
        try:
            self.await_working()
            yield controller, port
        finally:
            controller.terminate()

    def connect(self, port: int) -> http.client.HTTPConnection:
        """To one replica, as the API server would."""
        tls = ssl.create_default_context(cadata=base64.b64decode(self.client_config()["caBundle"]).decode())
        connection = http.client.HTTPConnection(self.host, timeout=30)
        plain = socket.create_connection(("127.0.0.1", port), timeout=30)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sock = tls.wrap_socket(plain, server_hostname=self.host)
        connection.auto_open = 0  # It would look the Service's name up.
        return connection

    def await_working(self) -> None:
        wait_for("the guard to answer", lambda: is_guarding(self.api), interval=0.1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.delete(CONFIGURATION)
        self.service.__exit__()
