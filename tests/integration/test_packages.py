"""What `make image`, `make package` and `make install` give."""

import json
import subprocess
import tarfile

import pytest
import yaml

from lab.cluster import REPOSITORY
from lab.helm import CHART

# They share the build folder.
pytestmark = pytest.mark.xdist_group("packages")
VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=1200).stdout


def assert_it_drains(scene, binary):
    assert run(binary, "--version") == f"lifeboat {VERSION}\n"
    scene.pod("app")
    scene.start(binary=binary, wrapper=["env", "--chdir=/"])
    scene.metadata.interrupt()
    scene.await_drained()
    assert scene.ns.pods() == []


def test_the_image_is_small_and_has_only_the_binary_the_authorities_the_zones_and_the_notices():
    path = REPOSITORY / "build/lifeboat-image.tar"
    with tarfile.open(path) as image:
        [manifest] = json.load(image.extractfile("manifest.json"))
        config = json.load(image.extractfile(manifest["Config"]))["config"]
        with tarfile.open(fileobj=image.extractfile(manifest["Layers"][0])) as layer:
            sizes = {each.name: each.size for each in layer if each.isfile()}
    assert (manifest["RepoTags"], len(manifest["Layers"]), config["User"]) == (
        ["localhost/lifeboat:dev"],
        1,
        "1000:1000",
    )
    zones = {name for name in sizes if name.startswith("usr/share/zoneinfo/")}
    assert "usr/share/zoneinfo/Europe/Berlin" in zones
    assert sorted(sizes.keys() - zones) == ["THIRD-PARTY-NOTICES", "etc/ssl/certs/ca-certificates.crt", "lifeboat"]
    assert path.stat().st_size < sum(sizes.values()) < 15_000_000


def test_the_tarballs_binary_drains_a_node(scene, tmp_path):
    [tarball] = REPOSITORY.glob(f"build/lifeboat-{VERSION}-linux-*.tar.gz")
    run("tar", "--extract", "--file", tarball, "--directory", tmp_path)
    assert (tmp_path / f"lifeboat-{VERSION}/share/doc/lifeboat/deploy/helm/lifeboat/Chart.yaml").exists()
    assert_it_drains(scene, tmp_path / f"lifeboat-{VERSION}/bin/lifeboat")


def test_the_debian_packages_binary_drains_a_node(scene, tmp_path):
    [package] = REPOSITORY.glob(f"build/lifeboat_{VERSION}_*.deb")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert run("dpkg-deb", "--field", package, "Version") == f"{VERSION}\n"
    assert_it_drains(scene, tmp_path / "root/usr/bin/lifeboat")


def test_what_is_installed_from_a_clone_drains_a_node_with_the_clone_gone(scene, tmp_path):
    run("git", "clone", "--quiet", REPOSITORY.as_uri(), tmp_path / "clone")
    run("nice", "make", "--directory", tmp_path / "clone", "install", f"PREFIX={tmp_path}/my tools")
    run("rm", "-rf", tmp_path / "clone")
    assert_it_drains(scene, tmp_path / "my tools/bin/lifeboat")
