"""A small Kubernetes client, independent of the one under test."""

import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status


class Api:
    def __init__(self, port: int, tls: ssl.SSLContext, token: str = "") -> None:
        self._authorization = {"Authorization": f"Bearer {token}"} if token else {}
        self._port = port
        self._tls = tls
        self._local = threading.local()

    def connect(self, timeout: float = 60) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=timeout)

    def _exchange(self, method: str, path: str, body: str | None, content_type: str) -> tuple[int, bytes]:
        connection = getattr(self._local, "connection", None) or self.connect()
        self._local.connection = None
        connection.request(method, path, body, {"Content-Type": content_type, **self._authorization})
        response = connection.getresponse()
        content = response.read()
        self._local.connection = connection
        return response.status, content

    def request(self, method: str, path: str, body: Json | None = None, content_type: str = "application/json") -> Json:
        text = None if body is None else json.dumps(body)
        try:
            status, content = self._exchange(method, path, text, content_type)
        except (ConnectionError, ssl.SSLEOFError):  # The kept connection had been closed.
            status, content = self._exchange(method, path, text, content_type)
        if status >= 300:
            raise ApiError(status, content.decode())
        reply: Json = json.loads(content) if content.startswith(b"{") else {"text": content.decode()}
        return reply

    def get(self, path: str) -> Json:
        return self.request("GET", path)

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def items(self, path: str) -> list[Json]:
        return list(self.get(path)["items"])

    def create(self, path: str, body: Json) -> Json:
        return self.request("POST", path, body)

    def patch(self, path: str, body: Json) -> Json:
        # Custom resources, whose groups have dots that are not Kubernetes' own, take no strategic merge.
        group = path.split("/")[2]
        custom = "." in group and (not group.endswith(".k8s.io") or group.endswith(".x-k8s.io"))
        return self.request("PATCH", path, body, f"application/{'' if custom else 'strategic-'}merge-patch+json")

    def delete(self, path: str, options: Json | None = None) -> None:
        try:
            self.request("DELETE", path, options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def watch(self, path: str) -> Iterator[tuple[str, Json]]:
        """Every object, and then every change, until the server goes away."""
        with closing(self.connect(timeout=3600)) as connection:
            connection.request("GET", f"{path}{'&' if '?' in path else '?'}watch=true&resourceVersion=0")
            response = connection.getresponse()
            if response.status != 200:
                raise ApiError(response.status, response.read().decode())
            for line in response:
                event = json.loads(line)
                yield event["type"], event["object"]
