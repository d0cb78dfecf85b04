"""How to reach a running control plane. All of it is in one folder, so any process can attach."""

import json
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from lab.api import Api, Json
from lab.audit import AUDITED_GROUP, Trail
from lab.pki import Authority
from lab.waiting import wait_for

REPOSITORY = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class User:
    name: str
    identity: Path
    requests: Trail


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = int((folder / "port").read_text())
        self.audit_log = folder / "audit.log"
        self.authority = Authority(folder)
        admin = self.authority.issue("admin", ["system:masters"])
        self.api = Api(self.port, self.authority.client_context(admin))
        self.admin_kubeconfig = self.kubeconfig(admin)

    def kubeconfig(self, credentials: Path | Json, **cluster: object) -> Path:
        """Keyword arguments replace the cluster's keys, with _ for -."""
        if isinstance(credentials, Path):
            credentials = {"client-certificate": str(credentials), "client-key": str(credentials)}
        server = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.authority.certificate)}
        overrides = {key.replace("_", "-"): value for key, value in cluster.items()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": server | overrides}],
            "users": [{"name": "lab", "user": credentials}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        path = self.folder / f"{uuid.uuid4().hex}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def kubectl(self, *arguments: str | Path, kubeconfig: Path | None = None) -> str:
        command = ["kubectl", f"--kubeconfig={kubeconfig or self.admin_kubeconfig}", f"--cache-dir={self.folder}/cache"]
        return subprocess.run([*command, *arguments], check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout

    def grant(self, role: str, subject: Json, namespace: str | None = None) -> None:
        """Returns once the server enforces it."""
        rbac = "/apis/rbac.authorization.k8s.io/v1"
        binding = {
            "metadata": {"generateName": "lab-"},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [subject],
        }
        self.api.create(
            f"{rbac}/namespaces/{namespace}/rolebindings" if namespace else f"{rbac}/clusterrolebindings", binding
        )
        rule = self.api.get(f"{rbac}/clusterroles/{role}")["rules"][0]
        account = subject["kind"] == "ServiceAccount"
        review = {
            "user": f"system:serviceaccount:{subject['namespace']}:{subject['name']}" if account else subject["name"],
            "resourceAttributes": {
                "group": rule["apiGroups"][0],
                "resource": rule["resources"][0],
                "verb": rule["verbs"][0],
                "name": rule.get("resourceNames", [None])[0],
                "namespace": namespace,
            },
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for("the role to apply", lambda: self.api.create(path, {"spec": review})["status"]["allowed"])

    def add_controller_user(self, namespace: str = "default") -> User:
        user = self.add_user("lifeboat-controller")
        self.grant("lifeboat-controller-namespaced", {"kind": "User", "name": user.name}, namespace)
        return user

    def add_user(self, role: str | list[Json]) -> User:
        """A new user whose requests are recorded, with a ClusterRole or the rules for one."""
        name = f"user-{uuid.uuid4().hex[:12]}"
        if not isinstance(role, str):
            self.api.create(
                "/apis/rbac.authorization.k8s.io/v1/clusterroles", {"metadata": {"name": name}, "rules": role}
            )
        self.grant(role if isinstance(role, str) else name, {"kind": "User", "name": name})
        return User(name, self.authority.issue(name, [AUDITED_GROUP]), Trail(self.audit_log, name))
