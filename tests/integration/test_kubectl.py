"""The same files, variables and flags are given to the real kubectl and to Lifeboat, and the server says who came."""

import base64
import json
import os
import pty
import subprocess
import sys
import time
from urllib.parse import parse_qsl

import pytest
import yaml
from by_hand import Command
from scene import BINARY, lingering
from test_credentials import new_token

from lab import proxies
from lab.lifeboat import Lifeboat
from lab.objects import unique
from lab.process import Process
from lab.servers import Reply, Server
from lab.waiting import wait_for

SECRETS = "/var/run/secrets/kubernetes.io"


class Desk:
    """A home with a kubeconfig, whose contexts are those of Ann and Bob."""

    def __init__(self, scene):
        self.scene = scene
        self.cluster = scene.cluster
        self.server = f"https://127.0.0.1:{scene.cluster.port}"
        self.authority = str(scene.cluster.authority.certificate)
        self.ann, self.bob = (scene.cluster.add_user("cluster-admin") for _ in range(2))
        self.token = new_token(scene, "robot")
        self.names = {
            self.ann.name: "ann",
            self.bob.name: "bob",
            f"system:serviceaccount:{scene.ns.name}:robot": "robot",
        }
        self.env = {}
        self.wrapper = []

    def config(self, user=None, cluster=None, **top):
        users = {
            name: {"client-certificate": str(each.identity), "client-key": str(each.identity)}
            for name, each in (("ann", self.ann), ("bob", self.bob))
        }
        users["ann"] = users["ann"] if user is None else user
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "ann",
            "clusters": [
                {
                    "name": "lab",
                    "cluster": {"server": self.server, "certificate-authority": self.authority, **(cluster or {})},
                }
            ],
            "users": [{"name": name, "user": each} for name, each in users.items()],
            "contexts": [{"name": name, "context": {"cluster": "lab", "user": name}} for name in users],
            **{key.replace("_", "-"): value for key, value in top.items()},
        }

    def save(self, config, name=".kube/config"):
        path = self.scene.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(config if isinstance(config, bytes) else yaml.safe_dump(config).encode())
        return path

    def move_into_a_pod(self):
        """Whose service account is the robot."""
        isolate = ["unshare", "--map-root-user", "--mount"]
        if subprocess.run([*isolate, "true"], check=False).returncode != 0:
            pytest.skip("mounting a service account takes a mount namespace")
        account = self.save(self.token.encode(), "account/token").parent
        (account / "ca.crt").write_text(self.cluster.authority.certificate.read_text())
        mount = f'mount -t tmpfs none /var/run && mkdir -p {SECRETS} && ln -s "$0" {SECRETS}/serviceaccount'
        self.wrapper = [*isolate, "sh", "-c", f'{mount} && exec "$@"', str(account)]
        self.env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.cluster.port)}

    def start(self, program, node, *flags):
        folder = self.scene.folder
        if program == "lifeboat":
            return Lifeboat(["status", node, *flags], folder, binary=BINARY, env=self.env, wrapper=self.wrapper)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), **self.env}
        return Process(
            [*self.wrapper, "kubectl", "get", "--raw", f"/api/v1/nodes/{node}", *flags], folder / unique("log"), env
        )

    def who_came(self, program, *flags):
        """None if it gave up without asking. Otherwise the user, and whom that acted as."""
        node, offset = unique("absent"), self.cluster.audit_log.stat().st_size
        self.process = self.start(program, node, *flags)
        assert self.process.wait() == 1
        print(self.process.log())
        if "there is no node" not in self.process.log() and "NotFound" not in self.process.log():
            return None

        def logged():
            with self.cluster.audit_log.open("rb") as log:
                log.seek(offset)
                return [json.loads(line) for line in log if node.encode() in line and line.endswith(b"\n")]

        event = wait_for("the audit log", logged)[0]
        acted_as = event.get("impersonatedUser")
        name = self.names[event["user"]["username"]]
        return (name, {**acted_as, "groups": sorted(acted_as["groups"])}) if acted_as else name

    def both_come_as(self, *flags):
        theirs, ours = (self.who_came(program, *flags) for program in ("kubectl", "lifeboat"))
        assert ours == theirs
        return ours


@pytest.fixture
def desk(scene):
    return Desk(scene)


def test_the_order_of_credentials_in_a_pod(desk):
    """From a shell in a pod, --context drained the pod's own cluster."""
    desk.move_into_a_pod()
    assert [desk.both_come_as(), desk.both_come_as("--context=bob")] == ["robot", None]
    desk.save(desk.config(current_context=""))
    assert [desk.both_come_as(), desk.both_come_as("--context=bob")] == ["robot", "bob"]
    desk.save(desk.config())
    assert [desk.both_come_as(), desk.both_come_as("--context=bob"), desk.both_come_as("--context=x")] == [
        "ann",
        "bob",
        None,
    ]
    desk.env["KUBECONFIG"] = f"{desk.scene.folder}/absent"
    assert desk.both_come_as() == "robot"
    desk.env["KUBECONFIG"] += f":{desk.save({'current-context': 'bob'}, 'first')}:{desk.save(desk.config(), 'second')}"
    assert desk.both_come_as() == "bob"
    assert desk.both_come_as(f"--kubeconfig={desk.scene.folder}/second") == "ann"
    assert desk.both_come_as(f"--kubeconfig={desk.scene.folder}/absent") is None


def test_the_global_flags(desk):
    pem = desk.bob.identity
    to_server = [f"--server={desk.server}", f"--certificate-authority={desk.authority}"]
    assert desk.both_come_as(*to_server, "--token", desk.token) == "robot"
    desk.save(desk.config())
    assert [desk.both_come_as("--user=bob"), desk.both_come_as("--user=x"), desk.both_come_as("--cluster=x")] == [
        "bob",
        None,
        None,
    ]
    assert desk.both_come_as(f"--client-certificate={pem}", f"--client-key={pem}") == "bob"
    assert desk.both_come_as(f"--token={desk.token}") == "ann"  # The server goes by a certificate first.
    assert desk.both_come_as("--tls-server-name=other.invalid") is None
    assert desk.both_come_as("--tls-server-name=other.invalid", "--insecure-skip-tls-verify") == "ann"
    harmless = ["-n", "x", "-v=1", "--request-timeout=30", "--disable-compression", "--warnings-as-errors"]
    assert desk.both_come_as(*harmless, f"--cache-dir={desk.scene.folder}/cache") == "ann"
    acted_as = {"username": "carl", "uid": "7", "groups": ["a,b", "system:authenticated", "system:masters"]}
    assert desk.both_come_as("--as=carl", "--as-uid=7", "--as-group=system:masters", "--as-group", "a,b") == (
        "ann",
        acted_as,
    )
    assert desk.both_come_as("--as-group=system:masters") is None
    desk.save(
        desk.config(user={"token": "stale"}, cluster={"server": "https://127.0.0.1:1", "tls-server-name": "x.invalid"})
    )
    assert desk.both_come_as(f"--server={desk.server}", f"--token={desk.token}") == "robot"


def failure_of(command):
    assert command.wait() == 2
    return command.log()


def test_each_global_flag_and_each_of_drains_is_known(scene):
    pages = scene.cluster.kubectl("options") + scene.cluster.kubectl("drain", "--help")
    flags = {
        word.partition("=")[0] for line in pages.splitlines() if line.startswith("    -") for word in line.split()[:2]
    }
    flags = {each.rstrip(",") for each in flags if each.startswith("-")}
    assert len(flags) > 40
    for flag in flags - {"--server", "-s"}:  # Which the lab would refuse.
        assert f"unknown flag {flag}" not in failure_of(Command(scene, "drain", f"{flag}=1", "--absent"))
    assert "unknown flag --absent" in failure_of(Command(scene, "drain", "--absent=1"))
    assert "lifeboat.sh/drain" in failure_of(Command(scene, "drain", "node", "--pod-selector=a=b"))


def test_request_timeout_ends_the_wait_for_a_server(scene):
    meddler = scene.meddler()
    meddler.intercept = lambda _: meddler.hang()
    status = Command(scene, "status", "--request-timeout=1", kubeconfig=scene.kubeconfig)
    assert (status.wait(), "no answer in 1s" in status.log()) == (1, True)


def test_kubeconfigs_as_people_write_them(desk):
    plain = yaml.safe_dump(desk.config())
    merged = f"""
x-shared: &shared {{server: "{desk.server}", certificate-authority: {desk.authority}}}
clusters: [{{name: lab, cluster: {{<<: [*shared], disable-compression: true}}}}]
users: [{{name: ann, user: {{tokenFile: ../token}}}}, {{name: unused, user: {{exec: {{command: absent}}}}}}]
contexts: [{{name: '1', context: {{cluster: lab, user: ann}}}}]
current-context: '1'
preferences:
"""
    desk.save(desk.token.encode() + b"\n", "token")
    for content, name in (
        (b"\xef\xbb\xbf" + plain.replace("\n", "\r\n").encode(), "ann"),
        (plain.encode("utf-16"), "ann"),
        (json.dumps(desk.config(), indent="\t").encode(), "ann"),
        (f"---\n{plain}...\n".encode(), "ann"),
        (merged.encode(), "robot"),
    ):
        desk.save(content)
        assert desk.both_come_as() == name

    certificate = desk.config()["users"][0]["user"]
    broken_plugin = {"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "absent"}}
    desk.save(desk.config(user={"token": desk.token, **broken_plugin}))
    assert desk.both_come_as() == "robot"
    desk.save(desk.config(users=None))
    assert desk.both_come_as(f"--token={desk.token}") == "robot"
    desk.save(
        desk.config(
            user={**certificate, "as": "carl", "as-groups": ["system:masters"], "as-user-extra": {"a.b/c": ["1", "2"]}}
        )
    )
    assert desk.both_come_as()[1]["extra"] == {"a.b/c": ["1", "2"]}


def test_a_socks_proxy(desk):
    port = desk.scene.enter_context(proxies.socks(desk.scene.folder, "me", "p@ss"))
    for password, name in (("p%40ss", "ann"), ("wrong", None)):
        desk.save(desk.config(cluster={"proxy-url": f"socks5://me:{password}@127.0.0.1:{port}"}))
        assert desk.who_came("lifeboat") == name
        assert "wrong" not in desk.process.log()
    desk.save(
        desk.config(
            cluster={
                "proxy-url": f"socks5://me:p%40ss@127.0.0.1:{port}",
                "server": f"https://localhost:{desk.cluster.port}",
            }
        )
    )
    assert desk.both_come_as() == "ann"


ASKING_PLUGIN = """
import json, os, sys
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print("Code for", json.dumps(info["spec"]["cluster"]["config"], sort_keys=True), file=sys.stderr)
token = open(input() if info["spec"]["interactive"] else sys.argv[1]).read()
print(json.dumps({"apiVersion": info["apiVersion"], "kind": "ExecCredential", "status": {"token": token}}))
"""


@pytest.mark.parametrize("mode", ["Always", "IfAvailable", "Never"])
def test_an_exec_plugin_can_ask_at_the_terminal(desk, mode):
    """kubelogin#1081"""
    typed, stored = (
        desk.save(token.encode(), unique("token")) for token in (desk.token, new_token(desk.scene, "silent"))
    )
    desk.names[f"system:serviceaccount:{desk.scene.ns.name}:silent"] = "silent"
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", ASKING_PLUGIN, str(stored)],
        "interactiveMode": mode,
        "provideClusterInfo": True,
    }
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "7", "tries": 2}}
    desk.save(desk.config(user={"exec": plugin}, cluster={"extensions": [extension]}))
    assert desk.both_come_as() == (None if mode == "Always" else "silent")

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{typed}\n".encode() * 2)
    # It becomes the controlling terminal, from which only the foreground may read.
    desk.wrapper = ["sh", "-c", 'exec "$@" <"$0"', os.ttyname(terminal)]

    assert desk.both_come_as() == ("silent" if mode == "Never" else "robot")
    assert 'Code for {"audience": "7", "tries": 2}' in desk.process.log()
    os.close(keyboard)
    os.close(terminal)


class Issuer(Server):
    """Each refresh token is good for one use, and the client's name must be in the form."""

    def __init__(self, desk):
        self.id_token = desk.token  # A JWT that the API server accepts.
        self.refreshes = 0
        super().__init__(desk.cluster.authority.server_context())

    def answer(self, request):
        form = dict(parse_qsl(request.body.decode()))
        headers = {"Content-Type": "application/json"}
        if request.path == "/realm/.well-known/openid-configuration":
            return Reply(body=json.dumps({"token_endpoint": f"{self.url}/token"}).encode(), headers=headers)
        if (form.get("client_secret"), form["refresh_token"]) != ("s3cret&", f"refresh-{self.refreshes}"):
            return Reply(400, b'{"error":"invalid_grant"}', headers)
        self.refreshes += 1
        tokens = {"access_token": "a", "id_token": self.id_token, "refresh_token": f"refresh-{self.refreshes}"}
        return Reply(body=json.dumps(tokens).encode(), headers=headers)


def test_an_oidc_token_is_renewed_and_kept_so_that_kubectl_can_go_on(desk):
    issuer = desk.scene.enter_context(Issuer(desk))
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) - 60}).encode()).decode().rstrip("=")
    settings = {
        "id-token": (expired := f"e30.{claims}.c2ln"),
        "refresh-token": "refresh-0",
        "idp-issuer-url": f"{issuer.url}/realm/",
        "idp-certificate-authority": desk.authority,
        "client-id": "cli",
        "client-secret": "s3cret&",
    }
    path = desk.save(
        b"# Mine.\n"
        + yaml.safe_dump(desk.config(user={"auth-provider": {"name": "oidc", "config": settings}})).encode()
    )
    path.chmod(0o600)

    assert [desk.who_came("lifeboat"), desk.who_came("lifeboat"), issuer.refreshes] == ["robot", "robot", 1]
    assert (path.read_text().startswith("# Mine.\n"), path.stat().st_mode & 0o777) == (True, 0o600)
    for refreshes, program in enumerate(("kubectl", "lifeboat"), 2):
        path.write_text(path.read_text().replace(desk.token, expired))
        assert (desk.who_came(program), issuer.refreshes) == ("robot", refreshes)

    issuer.refreshes = 0
    path.write_text(path.read_text().replace(desk.token, expired))
    assert desk.who_came("lifeboat") is None
    assert ("invalid_grant" in desk.process.log(), "refresh-3" in desk.process.log()) == (True, False)


def test_disable_eviction_deletes_past_budgets_with_each_pods_own_grace(fleet):
    """rook#12262"""
    theirs, ours, by_controller = (fleet.node() for _ in range(3))
    for node in (theirs, ours, by_controller):
        fleet.blocked_pod(node.name, node, terminationGracePeriodSeconds=77)
    person = fleet.cluster.add_user("cluster-admin")
    kubeconfig = fleet.cluster.kubeconfig(person.identity)

    fleet.cluster.kubectl("drain", theirs.name, "--disable-eviction", "--force", kubeconfig=kubeconfig)
    Command(fleet, "drain", ours.name, "--disable-eviction", kubeconfig=kubeconfig).succeed()
    fleet.start().await_log("Leading")
    Command(fleet, "drain", by_controller.name, "--disable-eviction", kubeconfig=kubeconfig).succeed()

    assert fleet.ns.pods() == []
    assert person.requests.evictions() + fleet.requests.evictions() == []
    assert [person.requests.deletions(ours.name)[0].grace, fleet.requests.deletions()[0].grace] == [77, 77]


def test_a_controller_that_passes_no_budget_evicts_all_the_same_and_the_command_says_so(fleet):
    node = fleet.node()
    fleet.blocked_pod("db", node)
    fleet.start("--at-deadline=wait").await_log("Leading")
    Command(fleet, "drain", node.name, "--disable-eviction").await_output("evicted all the same")
    wait_for("an eviction", fleet.requests.evictions)
    assert fleet.requests.deletions() == []


@pytest.mark.parametrize("flags", [[], ["--disable-eviction"]])
def test_a_server_dry_run_shows_what_budgets_and_webhooks_would_refuse_and_changes_nothing(scene, flags):
    scene.act_as("cluster-admin")
    for name in ("free", "guarded"):
        scene.pod(name, lingering())
    scene.blocked_pod("db")
    scene.webhook(
        ["pods", "pods/eviction"], lambda asked: {"message": "not now"} if asked["name"] == "guarded" else None
    )
    before = (scene.node.get(), scene.ns.pods(), scene.ns.budget_status("db-budget"))
    arguments = ["drain", scene.node.name, "--dry-run=server", *flags]

    refusals = Command(scene, *arguments, "-ojson", kubeconfig=scene.kubeconfig).json()["refusals"]
    shown = Command(scene, *arguments, kubeconfig=scene.kubeconfig).succeed()

    whys = {each["pod"].partition("/")[2]: each["why"] for each in refusals}
    assert (sorted(whys), "not now" in whys["guarded"]) == (["guarded"] if flags else ["db", "guarded"], True)
    assert flags or "db-budget" in whys["db"]
    assert all(why in shown for why in whys.values())
    assert (scene.node.get(), scene.ns.pods(), scene.ns.budget_status("db-budget")) == before


def test_the_hint_after_an_interrupt_repeats_the_selector_and_no_secret(fleet):
    nodes = [fleet.node({"pool": "old"}) for _ in range(30)]
    for node in nodes:
        fleet.ns.run_pod(node.name, node, {"labels": {"app": "db"}})
    fleet.ns.add_budget("db", "db", min_available=len(nodes))
    drain = Command(fleet, "drain", "-l", "pool in (old)", "--max-concurrent-drains=1", "--token=s3cret")
    drain.await_output("allows no disruption")

    drain.signal(2)

    assert drain.wait() == 130
    assert "To resume: lifeboat drain --selector='pool in (old)' --kubeconfig=" in drain.log()
    assert ("s3cret" in drain.log(), len(drain.log()) < 700) == (False, True)
