"""Debian's Prometheus, scraping one gauge that the lab sets. Its alert `Trouble` fires while that is above 0."""

import json
from pathlib import Path

from lab.process import Process, free_port
from lab.servers import Incoming, Reply, Server


class Gauge(Server):
    def __init__(self, value: int) -> None:
        self.value = value
        super().__init__()

    def answer(self, request: Incoming) -> Reply:
        return Reply(body=f"trouble {self.value}\n".encode(), headers={"Content-Type": "text/plain; version=0.0.4"})


class Prometheus(Process):
    def __init__(self, folder: Path, gauge: Gauge, port: int | None = None) -> None:
        alert = {"alert": "Trouble", "expr": "trouble > 0", "labels": {"severity": "critical"}}
        (folder / "rules.json").write_text(json.dumps({"groups": [{"name": "lab", "rules": [alert]}]}))
        settings = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "lab", "static_configs": [{"targets": [f"127.0.0.1:{gauge.port}"]}]}],
        }
        (folder / "prometheus.json").write_text(json.dumps(settings))
        address = f"127.0.0.1:{port or free_port()}"
        self.url = f"http://{address}"
        flags = [f"--config.file={folder}/prometheus.json", f"--storage.tsdb.path={folder}/series"]
        super().__init__(["prometheus", *flags, f"--web.listen-address={address}"], folder / "prometheus.log")
