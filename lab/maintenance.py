"""Making a Maintenance, and reading what has become of it."""

import json

from lab.api import Api, Json
from lab.objects import Node, unique
from lab.platforms import MAINTENANCES
from lab.waiting import wait_for


class Maintenance:
    def __init__(self, api: Api, name: str | None = None, **spec: object) -> None:
        self._api = api
        self.name = name or unique("maintenance")
        self.path = f"{MAINTENANCES}/{self.name}"
        header = {"apiVersion": "lifeboat.sh/v1alpha1", "kind": "Maintenance", "metadata": {"name": self.name}}
        self.uid = api.create(MAINTENANCES, {**header, "spec": {"steps": ["Reboot"], **spec}})["metadata"]["uid"]

    def edit(self, **spec: object) -> None:
        self._api.patch(self.path, {"spec": spec})

    def delete(self) -> None:
        self._api.delete(self.path)

    def status(self) -> Json:
        return dict(self._api.get(self.path).get("status", {}))

    def await_status(self, saying: str = "", timeout: float = 60, **fields: object) -> Json:
        def matching() -> Json | None:
            status = self.status()
            is_match = saying in status.get("message", "") and all(status.get(key) == fields[key] for key in fields)
            return status if is_match else None

        try:
            return wait_for(f'{fields} and "{saying}" in the status', matching, timeout=timeout, interval=0.1)
        except TimeoutError as error:
            error.add_note(f"The status is {self.status()}")
            raise

    def operation_on(self, node: Node) -> Json:
        return dict(json.loads(node.annotations().get(f"maintenance.lifeboat.sh/{self.uid}", "{}")))

    def await_phase(self, node: Node, phase: str) -> None:
        wait_for(f"{node.name} to be {phase}", lambda: self.operation_on(node).get("phase") == phase)
