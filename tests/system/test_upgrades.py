"""The shipped upgrades of a node's packages and of k3s, on real kubelets."""

import shutil
import subprocess

from examples import apply_example

from lab.helm import Release
from lab.objects import Namespace
from lab.real_node import ARCHITECTURE, BUSYBOX
from lab.servers import Reply, Server
from lab.serving import start_real_cluster
from lab.waiting import wait_for
from tools.oci_image import write_image

K3S_UPGRADE = "localhost/k3s-upgrade:lab"


class Log(Server):
    def __init__(self):
        self.lines = []
        super().__init__()

    def answer(self, request):
        self.lines.append(request.path.strip("/"))
        return Reply()


def await_complete(cluster, path):
    def status():
        found = cluster.api.get(path).get("status", {})
        assert not found.get("failed"), (found, cluster.kubectl("-n", "lifeboat", "logs", "-l", "lifeboat.sh/attempt"))
        return found.get("phase") == "Complete"

    wait_for("the Maintenance to be complete", status, timeout=300, interval=0.5)


def build_package(folder, version, log):
    """It has no files, and only tells the log that it has been installed."""
    control = folder / f"probe-{version}/DEBIAN"
    control.mkdir(parents=True)
    fields = f"Package: probe\nVersion: {version}\nArchitecture: all\nMaintainer: lab\nDescription: probe\n"
    (control / "control").write_text(fields)
    (control / "postinst").write_text(f"#!/bin/sh\n/bin/busybox wget -q -Y off -O - {log.url}/probe-{version}\n")
    (control / "postinst").chmod(0o755)
    package = folder / f"probe-{version}.deb"
    subprocess.run(["dpkg-deb", "--build", control.parent, package], check=True)
    return package, f"{fields}Filename: ./{package.name}\nSize: {package.stat().st_size}\n"


def test_apt_upgrades_the_host_which_is_then_rebooted_and_back_with_its_daemons(stack):
    cluster, [node] = start_real_cluster(stack, 1)
    log = stack.enter_context(Log())
    mirror = cluster.folder / "mirror"
    old, _ = build_package(mirror, 1, log)
    new, entry = build_package(mirror, 2, log)
    digest = subprocess.run(["sha256sum", new], check=True, capture_output=True, text=True).stdout.split()[0]
    (mirror / "Packages").write_text(f"{entry}SHA256: {digest}\n")
    # The node shares this machine's programs. With a database and sources of its own, apt knows of none of them.
    node.run_on_host(f"""
        mount -t tmpfs tmpfs /etc/apt
        mount -t tmpfs tmpfs /var/cache
        test ! -e /var/lib/dpkg
        mkdir -p /var/lib/dpkg/info /var/lib/dpkg/updates /var/lib/apt/lists/partial /var/cache/apt/archives/partial
        mkdir -p /var/log/apt /etc/apt/apt.conf.d /etc/apt/preferences.d
        touch /var/lib/dpkg/status
        echo 'deb [trusted=yes] file:{mirror} ./' >/etc/apt/sources.list
        echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf
        PATH=/usr/sbin:/usr/bin:/sbin:/bin dpkg --install {old}
    """)
    daemon = {"spec": {"containers": [{"name": "daemon", "image": BUSYBOX}]}}
    Namespace(cluster.api, "system").add_workload("daemonsets", "daemon", daemon)
    Release(cluster).apply({"enableMaintenance": True, "rebootJob": {"enabled": True}}, nodes=[node])

    await_complete(cluster, apply_example(cluster, [node], "apt-upgrade.yaml", BUSYBOX))

    assert (log.lines, node.boots, node.is_cordoned()) == (["probe-1", "probe-2"], 2, False)


def test_k3s_is_upgraded_on_the_server_first_although_each_first_pod_fails(stack, tmp_path):
    """The image is a stand-in that ends as rancher/k3s-upgrade does."""
    log = stack.enter_context(Log())
    programs = tmp_path / "k3s-upgrade/bin"
    programs.mkdir(parents=True)
    shutil.copy("/bin/busybox", programs)
    script = f"test -e /host/run/k3s && exit; : >/host/run/k3s; busybox wget -q -O - {log.url}/$NODE_NAME; exit 1"
    write_image(
        {ARCHITECTURE: programs.parent}, K3S_UPGRADE, tmp_path / "k3s.tar", "0", ["busybox", "sh", "-c", script]
    )
    cluster, nodes = start_real_cluster(stack, 2, [tmp_path / "k3s.tar"])
    agent, server = nodes
    server.patch({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": "true"}}})
    Release(cluster).apply({"enableMaintenance": True}, nodes=nodes)

    await_complete(cluster, apply_example(cluster, nodes, "k3s-upgrade.yaml", K3S_UPGRADE, soak="2s"))

    assert log.lines == [server.name, agent.name]
    jobs = cluster.api.items("/apis/batch/v1/namespaces/lifeboat/jobs")
    assert [(each["status"]["failed"], each["status"]["succeeded"]) for each in jobs] == [(1, 1), (1, 1)]
