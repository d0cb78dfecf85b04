"""Real etcd, kube-apiserver, controller-manager and scheduler, on loopback."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from lab import audit, sandbox
from lab.api import ApiError
from lab.cluster import REPOSITORY, Cluster
from lab.kubelet import Kubelets
from lab.pki import LOOPBACK_NAMES
from lab.process import Process, free_port
from lab.waiting import wait_for

_CONTROLLERS = "deployment,replicaset,statefulset,daemonset,disruption,garbagecollector,namespace,nodelifecycle"


class ControlPlane:
    """Without `controllers`, it is only etcd and the API server: nothing reacts to what a client does.

    With `real_nodes`, which takes lab.sandbox, it is set up as a real cluster's is, and simulates no kubelet.
    """

    def __init__(
        self,
        controllers: bool = True,
        real_nodes: bool = False,
        api_flags: Sequence[str] = (),
        more_controllers: Sequence[str] = (),
    ) -> None:
        if real_nodes and not sandbox.is_inside():
            raise RuntimeError("a control plane for real nodes may run only under lab.sandbox")
        self._controllers = ",".join([_CONTROLLERS, *more_controllers]) if controllers else ""
        self._real_nodes = real_nodes
        self._api_flags = api_flags
        self._folder = Path(tempfile.mkdtemp(prefix="lifeboat-lab-"))
        self._processes: dict[str, Process] = {}
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        (self._folder / "port").write_text(str(443 if real_nodes else free_port()))
        self.cluster = Cluster(self._folder)
        self.kubelets = Kubelets(self.cluster.api)

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kubelets.stop()
        for process in reversed(self._processes.values()):
            process.kill()
        shutil.rmtree(self._folder)

    def _run(self, program: str, *arguments: str) -> None:
        self._processes[program] = Process([program, *arguments], self._folder / f"{program}.log")

    def _start_etcd(self) -> None:
        self._run(
            "etcd",
            f"--data-dir={self._folder}/etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            f"--quota-backend-bytes={8 << 30}",
        )

    def _start(self) -> None:
        self._start_etcd()
        (self._folder / "audit.json").write_text(json.dumps(audit.POLICY))
        self.start_api_server()
        common = [f"--kubeconfig={self.cluster.admin_kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        if self._real_nodes:
            authority = self.cluster.authority
            keys = [f"--service-account-private-key-file={authority.key}", f"--root-ca-file={authority.certificate}"]
            self._run("kube-controller-manager", *common, *keys)
            self._run("kube-scheduler", *common)
            return
        for manifest in sorted((REPOSITORY / "deploy").glob("*-rbac.yaml")):
            self.cluster.kubectl("create", "--validate=false", "-f", manifest)
        if self._controllers:
            # Simulated kubelets send no heartbeats.
            patient = ["--node-monitor-grace-period=24h", "--node-startup-grace-period=24h"]
            fast = ["--kube-api-qps=500", "--kube-api-burst=500"]
            self._run("kube-controller-manager", *common, *patient, *fast, f"--controllers={self._controllers}")
            self._run("kube-scheduler", *common, *fast)
            self.kubelets.start()

    def start_api_server(self) -> None:
        authority = self.cluster.authority
        serving = authority.issue("kube-apiserver", hosts=(*LOOPBACK_NAMES, "kubernetes.invalid", sandbox.API_ADDRESS))
        real = [
            "--bind-address=0.0.0.0",
            "--authorization-mode=Node,RBAC",
            "--enable-admission-plugins=NodeRestriction",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--enable-aggregator-routing",  # No kube-proxy leads from a webhook's Service to its pods.
        ]
        simulated = [
            "--bind-address=127.0.0.1",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]
        self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            *(real if self._real_nodes else simulated),
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.cluster.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--tls-cert-file={serving}",
            f"--tls-private-key-file={serving}",
            f"--client-ca-file={authority.certificate}",
            f"--service-account-key-file={authority.key}",
            f"--service-account-signing-key-file={authority.key}",
            "--service-account-issuer=https://kubernetes.invalid",
            f"--audit-policy-file={self._folder}/audit.json",
            f"--audit-log-path={self.cluster.audit_log}",
            "--audit-log-maxsize=10000",
            *self._api_flags,
        )
        wait_for("the API server", self._is_ready, timeout=120, interval=0.1)

    def kill_api_server(self) -> None:
        self._processes["kube-apiserver"].kill()

    def save(self) -> None:
        """For rewind(). Both restart the servers, which is much quicker than making thousands of objects again."""
        self._copy_data("etcd", "saved")

    def rewind(self) -> None:
        self._copy_data("saved", "etcd")

    def _copy_data(self, source: str, target: str) -> None:
        self.kill_api_server()
        self._processes["etcd"].kill()
        shutil.rmtree(self._folder / target, ignore_errors=True)
        shutil.copytree(self._folder / source, self._folder / target)
        self._start_etcd()
        self.start_api_server()

    def _is_ready(self) -> bool:
        for name, process in self._processes.items():
            if process.exit_code is not None:
                raise RuntimeError(f"{name} has stopped:\n{process.log()[-2000:]}")
        try:
            return bool(self.cluster.api.get("/readyz") and self.cluster.api.find("/api/v1/namespaces/default"))
        except (OSError, ApiError):
            return False
