"""Ways of reaching the API server, and of proving who we are."""

import base64
import json
import subprocess
import sys

import pytest
import yaml
from by_hand import Command

from lab.audit import Trail
from lab.pki import Authority
from lab.relays import ConnectProxy, Wire
from lab.waiting import wait_for

# The lab's certificate has this name. It resolves nowhere, and the agent is never asked to resolve it.
BEHIND_PROXY = "https://kubernetes.invalid:6443"


def new_token(scene, account):
    scene.api.create(f"{scene.ns.path}/serviceaccounts", {"metadata": {"name": account}})
    scene.cluster.grant("lifeboat-agent", {"kind": "ServiceAccount", "name": account, "namespace": scene.ns.name})
    return scene.api.create(f"{scene.ns.path}/serviceaccounts/{account}/token", {"spec": {}})["status"]["token"]


def revoke(scene, account, token):
    scene.api.delete(f"{scene.ns.path}/serviceaccounts/{account}")
    review = {"spec": {"token": token}}
    path = "/apis/authentication.k8s.io/v1/tokenreviews"
    wait_for("the token to be refused", lambda: not scene.api.create(path, review)["status"].get("authenticated"))


def assert_drains(scene, *flags, **settings):
    scene.metadata.interrupt()
    agent = scene.start("--log-level=debug", *flags, **settings)
    scene.await_drained()
    return agent


def write_plugin(scene, status):
    """Its answer is in plugin.json, and each run leaves a line in plugin.runs."""
    answer = scene.folder / "plugin.json"
    answer.write_text(json.dumps({"kind": "ExecCredential", "status": status}))
    script = (
        "import os, sys; open(sys.argv[1], 'a').write(os.environ['KUBERNETES_EXEC_INFO'] + '\\n');"
        "print(open(os.environ['ANSWER']).read())"
    )
    return {
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": sys.executable,
            "args": ["-c", script, str(scene.folder / "plugin.runs")],
            "env": [{"name": "ANSWER", "value": str(answer)}],
            "provideClusterInfo": True,
        }
    }


def test_a_token_is_used_and_never_logged(scene):
    token = new_token(scene, "agent")
    scene.kubeconfig = scene.cluster.kubeconfig({"token": token})
    assert token not in assert_drains(scene).log()


def test_embedded_certificates_from_the_kubeconfig_variable(scene):
    flattened = scene.folder / "flat.yaml"
    flattened.write_text(scene.cluster.kubectl("config", "view", "--raw", "--flatten", kubeconfig=scene.kubeconfig))
    assert "client-key-data" in flattened.read_text()
    scene.kubeconfig = None
    assert_drains(scene, env={"KUBECONFIG": f"{scene.folder}/absent:{flattened}"})


def test_in_cluster_credentials_with_a_rotating_token_over_ipv6(scene):
    isolate = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*isolate, "true"], check=False).returncode != 0:
        pytest.skip("mounting a service account takes a mount namespace")
    account = scene.folder / "account"
    account.mkdir()
    (account / "ca.crt").write_text(scene.cluster.authority.certificate.read_text())
    (account / "token").write_text(first := new_token(scene, "first"))
    secrets = "/var/run/secrets/kubernetes.io"
    mount = f'mount -t tmpfs none /var/run && mkdir -p {secrets} && ln -s "$0" {secrets}/serviceaccount'
    wire = scene.enter_context(Wire(scene.cluster.port, ipv6=True))
    scene.kubeconfig = None
    scene.start_idle(
        wrapper=[*isolate, "sh", "-c", f'{mount} && exec "$@"', str(account)],
        env={"KUBERNETES_SERVICE_HOST": "::1", "KUBERNETES_SERVICE_PORT": str(wire.port)},
    )

    (account / "token").write_text(new_token(scene, "second") + "\n")
    requests = Trail(scene.cluster.audit_log, f"system:serviceaccount:{scene.ns.name}:second")
    revoke(scene, "first", first)
    scene.metadata.interrupt()

    scene.await_drained()
    assert requests.of("patch", "nodes")


def test_an_exec_plugin_is_run_once_and_again_when_its_token_is_refused(scene):
    scene.kubeconfig = scene.cluster.kubeconfig(write_plugin(scene, {"token": (first := new_token(scene, "first"))}))
    agent = scene.start_idle("--log-level=debug")
    [info] = (scene.folder / "plugin.runs").read_text().splitlines()
    assert json.loads(info)["spec"]["cluster"]["server"] == f"https://127.0.0.1:{scene.cluster.port}"

    write_plugin(scene, {"token": new_token(scene, "second")})
    revoke(scene, "first", first)
    scene.metadata.interrupt()

    scene.await_drained()
    assert first not in agent.log()


def test_an_exec_plugin_that_gives_a_certificate_and_fails_at_first(scene):
    pem = scene.user.identity.read_text()
    status = {"clientCertificateData": pem, "clientKeyData": pem}
    scene.kubeconfig = scene.cluster.kubeconfig(write_plugin(scene, status))
    (scene.folder / "plugin.json").write_text("secret-but-not-json")
    scene.metadata.interrupt()
    agent = scene.start()
    assert "secret" not in agent.await_log("running the exec plugin")

    write_plugin(scene, status)

    scene.await_drained()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_https_proxy(scene, scheme):
    authority = scene.cluster.authority
    proxy = scene.enter_context(
        ConnectProxy(scene.cluster.port, authority.server_context() if scheme == "https" else None)
    )
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, server=BEHIND_PROXY)
    env = {
        "HTTPS_PROXY": f"{scheme}://me:pass%40word@127.0.0.1:{proxy.port}",
        "SSL_CERT_FILE": str(authority.certificate),
    }

    agent = assert_drains(scene, env=env)

    assert proxy.greetings[0].startswith("CONNECT kubernetes.invalid:6443 HTTP/1.1")
    assert base64.b64encode(b"me:pass@word").decode() in proxy.greetings[0]
    assert "word" not in agent.log()


def test_no_proxy_and_a_host_name(scene):
    proxy = scene.enter_context(ConnectProxy(scene.cluster.port))
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, server=f"https://localhost:{scene.cluster.port}")
    assert_drains(
        scene, env={"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}", "no_proxy": "example.invalid, localhost"}
    )
    assert proxy.connections == 0


@pytest.mark.parametrize("flaw", ["unknown authority", "other name"])
def test_a_server_that_cannot_prove_itself_is_sent_nothing(scene, flaw):
    stranger = Authority(scene.folder).certificate
    change = (
        {"certificate_authority": str(stranger)} if flaw == "unknown authority" else {"tls_server_name": "x.invalid"}
    )
    scene.kubeconfig = scene.cluster.kubeconfig(scene.user.identity, **change)
    scene.metadata.interrupt()

    scene.start("--cloud=aws").await_log("certificate is not trusted")

    scene.metadata.await_polls()
    assert scene.requests.all() == []


@pytest.mark.parametrize(
    ("preference", "cause"),
    [
        ({"credentialPluginPolicy": "DenyAll"}, "not allowed"),
        ({"credentialPluginPolicy": "Allowlist", "credentialPluginAllowlist": [{"name": "sh"}]}, "not allowed"),
        ({"credentialPluginPolicy": "Allowlist", "credentialPluginAllowlist": [{"name": sys.executable}]}, ""),
        ({"credentialPluginPolicy": "Allowlist"}, "go only together"),
        ({"credentialPluginPolicy": "denyall"}, "not AllowAll, DenyAll or Allowlist"),
        ({}, ""),
    ],
)
def test_a_command_runs_no_plugin_that_the_kuberc_forbids(scene, preference, cause):
    kubeconfig = scene.cluster.kubeconfig(write_plugin(scene, {"token": new_token(scene, "robot")}))
    (scene.folder / ".kube").mkdir()
    header = {"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference"}
    (scene.folder / ".kube/kuberc").write_text("\ufeff" + yaml.safe_dump(header | preference), newline="\r\n")

    command = Command(scene, "status", scene.node.name, kubeconfig=kubeconfig)

    assert (command.wait(), cause in command.log()) == (1 if cause else 0, True)
    assert (scene.folder / "plugin.runs").exists() == (not cause)
    assert Command(scene, "status", scene.node.name, kubeconfig=kubeconfig, env={"KUBERC": "off"}).wait() == 0
