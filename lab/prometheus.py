"""Debian's Prometheus, with one target."""

import json
import urllib.request
from pathlib import Path
from urllib.parse import quote

from lab.api import Json
from lab.process import Process, free_port
from lab.servers import Incoming, Reply, Server

# It fires while a Gauge is above 0.
TROUBLE = {
    "groups": [
        {"name": "lab", "rules": [{"alert": "Trouble", "expr": "trouble > 0", "labels": {"severity": "critical"}}]}
    ]
}


class Gauge(Server):
    def __init__(self, value: int) -> None:
        self.value = value
        super().__init__()

    def answer(self, request: Incoming) -> Reply:
        return Reply(body=f"trouble {self.value}\n".encode(), headers={"Content-Type": "text/plain; version=0.0.4"})


class Prometheus(Process):
    def __init__(self, folder: Path, target_port: int, port: int | None = None, rules: Json = TROUBLE) -> None:
        (folder / "rules.json").write_text(json.dumps(rules))
        settings = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "lab", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}],
        }
        (folder / "prometheus.json").write_text(json.dumps(settings))
        address = f"127.0.0.1:{port or free_port()}"
        self.url = f"http://{address}"
        flags = [f"--config.file={folder}/prometheus.json", f"--storage.tsdb.path={folder}/series"]
        super().__init__(["prometheus", *flags, f"--web.listen-address={address}"], folder / "prometheus.log")

    def query(self, expression: str) -> list[Json]:
        """The labels of each series. None while it is starting."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/api/v1/query?query={quote(expression)}") as reply:
                return [each["metric"] for each in json.load(reply)["data"]["result"]]
        except OSError:
            return []
