"""The only way in which the lab starts Lifeboat. It keeps every run away from real cloud addresses."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from lab.cluster import REPOSITORY
from lab.objects import unique
from lab.process import Process
from lab.waiting import wait_for

STATIC_BINARY = REPOSITORY / "build/lifeboat"
CHECKED_BINARY = REPOSITORY / "build/checked/lifeboat"
RELEASED_BINARY = REPOSITORY / "build/released/lifeboat"  # The last release, which tools/build-released makes.
NOWHERE = "http://127.0.0.1:1"

_CLOUD_FLAGS = ("metadata-url", "aws-endpoint")
_OTHER_ADDRESS_FLAGS = ("queue-url", "webhook-url", "webhook-proxy", "prometheus-url", "server")
SAFE_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
}


def require_loopback(url: str) -> str:
    if urlsplit(url).hostname not in ("127.0.0.1", "::1", "localhost"):
        raise ValueError(f"{url} is not on loopback")
    return url


def _check_other_addresses(arguments: Sequence[str], env: Mapping[str, str]) -> None:
    if "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI" in env:
        raise ValueError("a relative credentials URI is not on loopback")
    variables = {each.upper().replace("-", "_") for each in _OTHER_ADDRESS_FLAGS}
    for name in env.keys() & {"AWS_CONTAINER_CREDENTIALS_FULL_URI", *variables}:
        require_loopback(env[name] or NOWHERE)
    for argument in arguments:
        if argument.lstrip("-").startswith(_OTHER_ADDRESS_FLAGS):
            require_loopback(argument.partition("=")[2])


class Lifeboat(Process):
    """It inherits nothing but PATH, so none of the caller's credentials or proxies."""

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        *,
        metadata_url: str = NOWHERE,
        aws_endpoint: str = NOWHERE,
        env: Mapping[str, str] | None = None,
        binary: Path = STATIC_BINARY,
        wrapper: Sequence[str] = (),
    ) -> None:
        if any(argument.lstrip("-").startswith(_CLOUD_FLAGS) for argument in arguments):
            raise ValueError("pass cloud addresses as keyword arguments, which are checked")
        if "signal-reboot" in arguments:
            raise ValueError("signal-reboot may run only in a pod on a lab.real_node")
        _check_other_addresses(arguments, env or {})
        command = [each for each in arguments[:1] if not each.startswith("-")]
        flags = arguments[len(command) :]
        safe = [f"--metadata-url={require_loopback(metadata_url)}", f"--aws-endpoint={require_loopback(aws_endpoint)}"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **(env or {}), **SAFE_ENVIRONMENT}
        super().__init__([*wrapper, binary, *command, *safe, *flags], folder / f"{unique('lifeboat')}.log", environment)

    def lines_with(self, text: str) -> list[str]:
        return [line for line in self.log().splitlines() if text in line]

    def await_log(self, text: str) -> str:
        return wait_for(f'a log line with "{text}"', lambda: self.lines_with(text))[0]
