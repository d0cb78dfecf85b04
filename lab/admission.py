"""An admission webhook on the real API server, for one user's requests."""

import base64
import json
from collections.abc import Callable

from lab.api import Api, ApiError, Json
from lab.cluster import Cluster, User
from lab.servers import Incoming, Reply, Server
from lab.waiting import wait_for

_PATH = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


class Webhook(Server):
    """`judge` gets the admission request, and returns the Status to refuse it with, or None to allow it."""

    def __init__(
        self, cluster: Cluster, user: User, resources: list[str], judge: Callable[[Json], Json | None]
    ) -> None:
        self.judge = judge
        self._cluster = cluster
        self._name = f"{user.name.replace(':', '-')}.lab.invalid"
        super().__init__(cluster.authority.server_context())
        bundle = base64.b64encode(cluster.authority.certificate.read_bytes()).decode()
        webhook = {
            "name": self._name,
            "clientConfig": {"url": self.url, "caBundle": bundle},
            "rules": [
                {"apiGroups": ["", "lifeboat.sh"], "apiVersions": ["*"], "operations": ["*"], "resources": resources},
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]},
            ],
            "matchConditions": [
                {
                    "name": "user",
                    "expression": f"request.userInfo.username == '{user.name}' || request.name == '{self._name}'",
                }
            ],
            "timeoutSeconds": 30,
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        cluster.api.create(_PATH, {"metadata": {"name": self._name}, "webhooks": [webhook]})
        wait_for("the webhook to apply", lambda: self._refuses_probe(cluster.api))

    def _refuses_probe(self, api: Api) -> bool:
        try:
            api.create("/api/v1/namespaces/default/configmaps?dryRun=All", {"metadata": {"name": self._name}})
        except ApiError as error:
            return "denied" in str(error)
        return False

    def answer(self, request: Incoming) -> Reply:
        review = json.loads(request.body)
        asked = review.pop("request")
        refusal = {"message": "probe"} if asked.get("name") == self._name else self.judge(asked)
        review["response"] = {"uid": asked["uid"], "allowed": refusal is None, "status": refusal}
        return Reply(body=json.dumps(review).encode(), headers={"Content-Type": "application/json"})

    def __exit__(self, *_: object) -> None:
        self._cluster.api.delete(f"{_PATH}/{self._name}")
        super().__exit__()
