"""Baseboard management controllers whose power switch ends one lab node, and an image with Debian's fence agents."""

import base64
import json
import re
import shutil
import ssl
import subprocess
from pathlib import Path

from lab import sandbox
from lab.process import Process, free_port
from lab.real_node import ARCHITECTURE, RealNode
from lab.servers import Incoming, Reply, Server
from tools.oci_image import write_image

FENCE_AGENTS = "localhost/fence-agents:12"
_USER, _PASSWORD = "admin", "lab-secret"
_MODULES = "certifi chardet charset_normalizer idna pexpect ptyprocess pycurl.*.so requests six.py urllib3"


def build_fence_agents_image(folder: Path) -> Path:
    """From this machine's copy of the packages that deploy/examples/fence-agents.Dockerfile installs."""
    root = folder / "fence-agents"
    programs = ["/usr/bin/python3", "/usr/bin/ipmitool", "/usr/sbin/fence_ipmilan", "/usr/sbin/fence_redfish"]
    modules = [path for each in _MODULES.split() for path in Path("/usr/lib/python3/dist-packages").glob(each)]
    trees = [Path("/usr/share/fence"), *Path("/usr/lib").glob("python3.*"), *modules]
    files = [*map(Path, programs), *(path for tree in trees for path in (tree, *tree.rglob("*")) if path.is_file())]
    files = [each for each in files if each.suffix not in (".pyc", ".a")]
    linked = [each for each in files if each.suffix == ".so" or each.parent == Path("/usr/bin")]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout)
    for path in {*files, *map(Path, libraries), Path("/bin/busybox")}:
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    for name in ("sh", "sleep", "cat"):
        (root / "bin" / name).symlink_to("busybox")
    write_image({ARCHITECTURE: root}, FENCE_AGENTS, folder / "fence-agents.tar", "0", ["/bin/sh"])
    return folder / "fence-agents.tar"


class _PowerSwitch(Server):
    def __init__(self, node: RealNode) -> None:
        self._node = node
        super().__init__()

    def answer(self, request: Incoming) -> Reply:
        if request.path == "/set/power/0":
            self._node.cut_power()
        return Reply(body=b"power:%d\n" % (not self._node.is_off))


class IpmiBmc(_PowerSwitch):
    """Debian's ipmi_sim. `options` are those of fence_ipmilan."""

    def __init__(self, node: RealNode, folder: Path) -> None:
        if not sandbox.is_inside():
            raise RuntimeError("a BMC may run only under lab.sandbox")
        super().__init__(node)
        folder = folder / f"bmc-{node.name}"
        folder.mkdir()
        port = free_port(for_udp=True)
        chassis = folder / "chassis"
        chassis.write_text(f'#!/bin/sh\nexec /bin/busybox wget -q -Y off -O - "{self.url}/$1/$2/$3"\n')
        chassis.chmod(0o755)
        lan = [f"addr 127.0.0.1 {port}", "priv_limit admin", f"guid {'a1' * 16}"]
        lan += [f"allowed_auths_{each} md5" for each in ("callback", "user", "operator", "admin")]
        settings = ['name "lab"', "set_working_mc 0x20", "startlan 1", *lan, "endlan", f'chassis_control "{chassis}"']
        (folder / "lan.conf").write_text("\n".join([*settings, f'user 2 true "{_USER}" "{_PASSWORD}" admin 10 md5\n']))
        commands = ["mc_setbmc 0x20", "mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02", "mc_enable 0x20\n"]
        (folder / "sim.emu").write_text("\n".join(commands))
        files = ["-c", str(folder / "lan.conf"), "-f", str(folder / "sim.emu"), "-s", str(folder)]
        self._simulator = Process(["ipmi_sim", *files, "-n"], folder / "log")
        self.options = f"ip=127.0.0.1\nipport={port}\nusername={_USER}\npassword={_PASSWORD}\nlanplus=1\ncipher=3\n"

    def __exit__(self, *error: object) -> None:
        self._simulator.kill()
        super().__exit__(*error)


class RedfishBmc(Server):
    """A mock of what fence_redfish asks of a Redfish service. `options` are that agent's."""

    _SYSTEM = "/redfish/v1/Systems/1"

    def __init__(self, node: RealNode, tls: ssl.SSLContext) -> None:
        self._node = node
        super().__init__(tls)
        self.options = f"ip=127.0.0.1\nipport={self.port}\nusername={_USER}\npassword={_PASSWORD}\nssl_insecure=1\n"

    def answer(self, request: Incoming) -> Reply:
        if (
            request.headers.get("authorization")
            != "Basic " + base64.b64encode(f"{_USER}:{_PASSWORD}".encode()).decode()
        ):
            return Reply(401)
        reset = f"{self._SYSTEM}/Actions/ComputerSystem.Reset"
        if (request.method, request.path) == ("POST", reset) and json.loads(request.body)["ResetType"] == "ForceOff":
            self._node.cut_power()
            return Reply()
        documents = {
            "/redfish/v1": {"Systems": {"@odata.id": "/redfish/v1/Systems"}},
            "/redfish/v1/Systems": {"Members": [{"@odata.id": self._SYSTEM}]},
            self._SYSTEM: {
                "PowerState": "Off" if self._node.is_off else "On",
                "Actions": {"#ComputerSystem.Reset": {"target": reset}},
            },
        }
        return Reply(body=json.dumps(documents[request.path]).encode()) if request.path in documents else Reply(404)
