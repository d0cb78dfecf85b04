"""What the controller's demos share."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab import moto
from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.lifeboat import Lifeboat
from lab.platforms import install_crds


@contextmanager
def cluster_on_aws() -> Iterator[tuple[Cluster, str]]:
    """With moto's address."""
    print("Starting etcd, kube-apiserver, controller-manager and scheduler on loopback,")
    print("with simulated kubelets, and moto in place of AWS...", flush=True)
    with ControlPlane() as plane, moto.Moto() as aws:
        install_crds(plane.cluster)
        yield plane.cluster, aws.url


@contextmanager
def leader_of_machines(cluster: Cluster, aws_url: str, flag: str) -> Iterator[None]:
    user = cluster.add_controller_user()
    cluster.grant("lifeboat-controller-machines", {"kind": "User", "name": user.name})
    flags = [f"--kubeconfig={cluster.kubeconfig(user.identity)}", f"--aws-region={moto.REGION}", flag]
    controller = Lifeboat(["controller", *flags], cluster.folder, aws_endpoint=aws_url)
    try:
        controller.await_log("Leading")
        yield
    finally:
        controller.kill()
