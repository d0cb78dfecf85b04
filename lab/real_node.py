"""A real kubelet and containerd, with namespaces of their own inside the sandbox. All nodes share its network."""

import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import threading
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab import sandbox
from lab.api import Json
from lab.cluster import REPOSITORY, Cluster
from lab.objects import Node, is_ready
from lab.process import Process
from lab.waiting import wait_for
from tools.oci_image import write_image

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
BUSYBOX = "localhost/busybox:lab"
_REBOOT_SIGNAL = 39  # As systemd takes it.
_REBOOTING = 75  # The exit code of an init that is to be started again.
# A kubelet writes these unless they have its values already, and they are the whole machine's.
_KERNEL_SETTINGS = {"vm/overcommit_memory": 1, "vm/panic_on_oom": 0, "kernel/panic": 10, "kernel/panic_on_oops": 1}


def build_busybox_image(folder: Path) -> Path:
    """It serves as the pods' sandbox image too, so by default it sleeps."""
    programs = folder / "busybox/bin"
    programs.mkdir(parents=True)
    shutil.copy("/bin/busybox", programs)
    for name in ("sh", "sleep", "wget", "nsenter"):
        (programs / name).symlink_to("busybox")
    write_image({ARCHITECTURE: programs.parent}, BUSYBOX, folder / "busybox.tar", "0", ["/bin/sleep", "86400"])
    return folder / "busybox.tar"


def _kubelet_settings(folder: Path, address: str, provider_id: str) -> Json:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": address,
        "providerID": provider_id,
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "volumePluginDir": f"{folder}/plugins",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        # It manages none of the machine's resources, and shares its loopback with the other kubelets.
        "featureGates": {"KubeletInUserNamespace": True},
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "evictionHard": dict.fromkeys(("memory.available", "nodefs.available", "imagefs.available"), "0%"),
        "imageGCHighThresholdPercent": 100,
        "failSwapOn": False,
        "localStorageCapacityIsolation": False,
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        "healthzPort": 0,
        "resolvConf": "",
    }


def _containerd_settings(folder: Path) -> str:
    cri = 'plugins."io.containerd.grpc.v1.cri"'
    lines = ["version = 2", f'plugins."io.containerd.internal.v1.opt".path = "{folder}/opt"']
    lines += [f"{cri}.{each} = true" for each in ("disable_apparmor", "disable_cgroup", "restrict_oom_score_adj")]
    lines += [
        f'{cri}.sandbox_image = "{BUSYBOX}"',
        f'{cri}.cni.bin_dir = "/usr/lib/cni"',
        f'{cri}.cni.conf_dir = "{folder}/cni"',
    ]
    return "\n".join(lines) + "\n"


class RealNode(Node):
    def __init__(self, cluster: Cluster, number: int, images: Sequence[Path]) -> None:
        if not sandbox.is_inside():
            raise RuntimeError("a kubelet may run only under lab.sandbox")
        self._api = cluster.api
        self.name = f"node-{number}"
        self.path = f"/api/v1/nodes/{self.name}"
        self.instance_id = f"i-{number:017x}"
        self.address = f"10.96.1.{number}"
        sandbox.run("ip", "address", "replace", f"{self.address}/32", "dev", "lo")
        folder = cluster.folder / self.name
        (folder / "cni").mkdir(parents=True)
        addresses = {"type": "host-local", "subnet": f"10.97.{number}.0/24", "routes": [{"dst": "10.96.0.0/15"}]}
        network = {"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": addresses}]}
        (folder / "cni/lab.conflist").write_text(json.dumps(network))
        (folder / "containerd.toml").write_text(_containerd_settings(folder))
        (folder / "kubelet.json").write_text(
            json.dumps(_kubelet_settings(folder, self.address, f"aws:///us-east-1a/{self.instance_id}"))
        )
        cluster.kubeconfig(cluster.authority.issue(f"system:node:{self.name}", ["system:nodes"])).rename(
            folder / "kubeconfig"
        )
        private = ["unshare", "--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"]
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(REPOSITORY), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [*private, sys.executable, "-m", "lab.real_node", folder, self.address, *images]
        self.boots = 0
        self.comes_back = True  # From a reboot.
        self._power = threading.Lock()
        self._boot_arguments = (command, folder / "log", env)
        self.power_on()

    def power_on(self) -> None:
        self.is_off = False
        before = self.boots
        threading.Thread(target=self._keep_booting, args=self._boot_arguments, daemon=True).start()
        wait_for("the boot", lambda: self.boots > before)

    def _keep_booting(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str]) -> None:
        """When init ends, the kernel ends every process of its namespace."""
        while True:
            with self._power:
                if self.is_off:
                    return
                self.machine = Process(command, log, env)
                self.boots += 1
            if self.machine.wait(timeout=None) != _REBOOTING or not self.comes_back:
                return

    def path_on_host(self, relative: str) -> Path:
        """As the node sees it."""
        return Path(f"/proc/{self.machine.pid}/root") / relative

    def run_on_host(self, script: str) -> None:
        """Among the node's mounts. Only its /run, /var/lib and /var/log are its own, unless the script mounts more."""
        sandbox.run("nsenter", f"--target={self.machine.pid}", "--mount", "sh", "-ec", script)

    def _children_of(self, pid: int | str) -> list[str]:
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def freeze_kubelet(self) -> None:
        """The node falls silent, and its containers go on running."""
        [init] = self._children_of(self.machine.pid)
        [kubelet] = [each for each in self._children_of(init) if Path(f"/proc/{each}/comm").read_text() == "kubelet\n"]
        os.kill(int(kubelet), signal.SIGSTOP)

    def has_private_init(self) -> bool:
        """Whether a pod with hostPID would see as its process 1 the one that the lab has started for this node."""
        [init] = self._children_of(self.machine.pid)
        status = dict(line.split(":", 1) for line in Path(f"/proc/{init}/status").read_text().splitlines())
        is_apart = os.readlink(f"/proc/{init}/ns/pid") != os.readlink("/proc/self/ns/pid")
        is_ours = b"lab.real_node" in Path(f"/proc/{init}/cmdline").read_bytes()
        return sandbox.is_inside() and is_apart and is_ours and status["NSpid"].split()[-1] == "1"

    def await_ready(self) -> None:
        def is_up() -> bool:
            if self.machine.exit_code not in (None, _REBOOTING):
                raise RuntimeError(f"{self.name} has stopped:\n{self.machine.log()[-3000:]}")
            found = self._api.find(self.path)
            return found is not None and is_ready(found)

        wait_for(f"{self.name} to be Ready", is_up, timeout=120, interval=0.2)

    def cut_power(self) -> None:
        """Every process of the node dies at once, with no signal that it could catch."""
        with self._power:
            self.is_off = True
            self.machine.kill()


def _boot(folder: Path, address: str, images: Sequence[str]) -> None:
    signal.signal(_REBOOT_SIGNAL, lambda *_: os._exit(_REBOOTING))
    socket.sethostname(folder.name)
    for path in ("/run", "/var/lib", "/var/log"):
        sandbox.run("mount", "-t", "tmpfs", "tmpfs", path)
    for name, value in {**_KERNEL_SETTINGS, "kernel/random/boot_id": uuid.uuid4()}.items():
        stand_in = folder / name.replace("/", ".")
        stand_in.write_text(f"{value}\n")
        sandbox.run("mount", "--bind", stand_in, f"/proc/sys/{name}")
    sandbox.run("mount", "--make-rshared", "/")
    subprocess.Popen(["containerd", f"--config={folder}/containerd.toml"])
    wait_for("containerd", lambda: subprocess.run(["ctr", "version"], capture_output=True).returncode == 0)
    for image in images:
        sandbox.run("ctr", "--namespace=k8s.io", "images", "import", image)
    subprocess.Popen(
        ["kubelet", f"--config={folder}/kubelet.json", f"--kubeconfig={folder}/kubeconfig", f"--node-ip={address}"]
    )
    while True:  # As the node's process 1, it must reap all orphans.
        os.wait()


if __name__ == "__main__" and os.getpid() == 1:
    _boot(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
