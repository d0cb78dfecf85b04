"""What `make image`, `make release` and `make install` give."""

import hashlib
import json
import subprocess
import tarfile

import pytest
import yaml

from lab.cluster import REPOSITORY
from lab.control_plane import ControlPlane
from lab.helm import CHART, RELEASE_FILES, helm
from lab.real_node import ARCHITECTURE

# They share the build folder.
pytestmark = pytest.mark.xdist_group("packages")
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
ELF_MACHINES = {"amd64": 62, "arm64": 183}


def run(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=1800, **settings).stdout


def assert_it_drains(scene, binary, architecture=ARCHITECTURE):
    emulator = [] if architecture == ARCHITECTURE else [{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[architecture]]
    assert run(*emulator, binary, "--version") == f"lifeboat {VERSION}\n"
    scene.pod("app")
    scene.start(binary=binary, wrapper=["env", "--chdir=/", *emulator])
    scene.metadata.interrupt()
    scene.await_drained()
    assert scene.ns.pods() == []


def blob(image, descriptor):
    content = image.extractfile(f"blobs/{descriptor['digest'].replace(':', '/')}")
    assert hashlib.file_digest(content, "sha256").hexdigest() == descriptor["digest"].removeprefix("sha256:")
    content.seek(0)
    return content


def test_each_image_is_small_and_has_only_its_binary_the_authorities_the_zones_and_the_notices():
    with tarfile.open(RELEASE_FILES / f"lifeboat-{VERSION}-image.tar") as image:
        [whole] = json.load(image.extractfile("index.json"))["manifests"]
        entries = {each["platform"]["architecture"]: each for each in json.load(blob(image, whole))["manifests"]}
        assert entries.keys() == ELF_MACHINES.keys()
        for architecture, entry in entries.items():
            manifest = json.load(blob(image, entry))
            config, [packed] = json.load(blob(image, manifest["config"])), manifest["layers"]
            with tarfile.open(fileobj=blob(image, packed)) as layer:
                sizes = {each.name: each.size for each in layer if each.isfile()}
                machine = layer.extractfile("lifeboat").read(20)[18]
            assert (config["architecture"], config["config"]["User"]) == (architecture, "1000:1000")
            assert machine == ELF_MACHINES[architecture]
            zones = {name for name in sizes if name.startswith("usr/share/zoneinfo/")}
            assert "usr/share/zoneinfo/Europe/Berlin" in zones
            assert sorted(sizes.keys() - zones) == [
                "THIRD-PARTY-NOTICES",
                "etc/ssl/certs/ca-certificates.crt",
                "lifeboat",
            ]
            assert packed["size"] < 8_000_000
            assert sum(sizes.values()) < 15_000_000


def test_skopeo_copies_both_images_and_finds_each_architecture(tmp_path):
    for name, image in (("dev", REPOSITORY / "build/lifeboat-image.tar"), ("all", *RELEASE_FILES.glob("*-image.tar"))):
        run("skopeo", "copy", "--all", f"oci-archive:{image}", f"oci:{tmp_path}:{name}")
    for name, architecture in (("dev", ARCHITECTURE), ("all", "amd64"), ("all", "arm64")):
        found = run("skopeo", f"--override-arch={architecture}", "inspect", f"oci:{tmp_path}:{name}")
        assert json.loads(found)["Architecture"] == architecture


def test_docker_can_load_what_make_image_gives():
    with tarfile.open(REPOSITORY / "build/lifeboat-image.tar") as image:
        [manifest] = json.load(image.extractfile("manifest.json"))
        assert json.load(image.extractfile(manifest["Config"]))["config"]["Entrypoint"] == ["/lifeboat"]
        assert (manifest["RepoTags"], manifest["Layers"][0] in image.getnames()) == (["localhost/lifeboat:dev"], True)


@pytest.mark.parametrize("architecture", ELF_MACHINES)
def test_the_binary_that_krew_would_take_from_each_tarball_drains_a_node(scene, tmp_path, architecture):
    plugin = yaml.safe_load((RELEASE_FILES / "lifeboat.krew.yaml").read_text())["spec"]
    [platform] = [each for each in plugin["platforms"] if each["selector"]["matchLabels"]["arch"] == architecture]
    tarball = RELEASE_FILES / platform["uri"].rpartition("/")[2]
    assert hashlib.sha256(tarball.read_bytes()).hexdigest() == platform["sha256"]
    run("tar", "--extract", "--file", tarball, "--directory", tmp_path)
    binary, notices = (tmp_path / each["from"] for each in platform["files"])
    assert (notices.with_name("deploy") / "helm/lifeboat/Chart.yaml").exists()
    assert hashlib.sha256(binary.read_bytes()).hexdigest() in next(RELEASE_FILES.glob("*sbom*")).read_text()
    assert_it_drains(scene, binary, architecture)


@pytest.mark.parametrize("architecture", ELF_MACHINES)
def test_each_debian_packages_binary_drains_a_node(scene, tmp_path, architecture):
    package = RELEASE_FILES / f"lifeboat_{VERSION}_{architecture}.deb"
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert run("dpkg-deb", "--field", package, "Version", "Architecture").split()[1::2] == [VERSION, architecture]
    assert_it_drains(scene, tmp_path / "root/usr/bin/lifeboat", architecture)


def test_the_chart_and_the_manifests_name_the_releases_image_and_a_server_takes_them(tmp_path):
    image = f'image: "localhost/lifeboat:{VERSION}"'
    assert image in helm("template", RELEASE_FILES / f"lifeboat-{VERSION}.tgz", folder=tmp_path, values={})
    assert image in (RELEASE_FILES / "lifeboat.yaml").read_text()
    with ControlPlane(controllers=False) as plane:  # So no pod is made of them.
        plane.cluster.kubectl("apply", "--server-side", "-f", RELEASE_FILES / "lifeboat-crds.yaml")
        plane.cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        plane.cluster.kubectl("apply", "-f", RELEASE_FILES / "lifeboat.yaml")
        assert (
            plane.cluster.kubectl("get", "deployment,nodeagent", "--namespace=lifeboat", "-oname").count("/lifeboat")
            == 2
        )


def test_the_bill_of_materials_has_each_library_that_is_linked():
    named = {each["name"] for each in json.loads(next(RELEASE_FILES.glob("*sbom*")).read_text())["components"]}
    link = run("ninja", "-C", REPOSITORY / "build/release", "-t", "commands", "-s", "lifeboat").split()
    owners = run("dpkg-query", "--search", *(each for each in link if each.startswith("/usr/") and each.endswith(".a")))
    linked = {line.partition(":")[0] for line in owners.splitlines()}
    assert {"libboost1.81-dev" if "boost" in each else each for each in linked} <= named


def test_a_clone_installs_a_binary_that_drains_and_under_another_umask_packages_the_same_bytes(scene, tmp_path):
    """The clone gets the files that are not committed yet, too. It shares the compiled code, which takes minutes."""
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", REPOSITORY.as_uri(), clone, umask=0o077)
    run("git", "apply", "--allow-empty", input=run("git", "diff", "--binary", "HEAD", cwd=REPOSITORY), cwd=clone)
    (clone / "build").mkdir()
    for shared in (REPOSITORY / "build").iterdir():
        if shared.name in ("tools", "release", *ELF_MACHINES) or shared.name.startswith("sysroot-"):
            (clone / "build" / shared.name).symlink_to(shared)

    run("nice", "make", "--directory", clone, "install", f"PREFIX={tmp_path}/my tools")
    run("nice", "make", "--directory", clone, "release", umask=0o077)

    sums = (RELEASE_FILES / "SHA256SUMS").read_text()
    assert (clone / "build/release-files/SHA256SUMS").read_text() == sums
    assert (
        run("sha256sum", "--check", "SHA256SUMS", cwd=RELEASE_FILES).count(": OK")
        == len(list(RELEASE_FILES.iterdir())) - 1
    )
    run("rm", "-rf", clone)
    assert_it_drains(scene, tmp_path / "my tools/bin/lifeboat")
