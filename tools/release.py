"""Gathers what `make release` has built into build/release-files, and writes the rest. Nothing depends on the time.

Usage: python -m tools.release NATIVE_ARCHITECTURE IMAGE_REPOSITORY DOWNLOADS_URL
"""

import gzip
import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import yaml

from tools.oci_image import tar_of, write_image

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
OUTPUT = BUILD / "release-files"
CHART = ROOT / "deploy/helm/lifeboat"
ARCHITECTURES = ("amd64", "arm64")
NAMESPACE = "lifeboat"
OLDEST_KUBERNETES = "1.30.0"

Json = dict[str, object]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write_chart(version: str, repository: str) -> Path:
    """`helm package` would put the time of day in it."""
    paths = sorted(each for each in CHART.rglob("*") if each.is_file())
    files = {f"lifeboat/{path.relative_to(CHART)}": path.read_bytes() for path in paths}
    values, image = files["lifeboat/values.yaml"].decode(), f'  repository: {repository}\n  tag: "{version}"\n'
    values, count = re.subn(r"(?m)^  repository: .*\n  tag: .*\n", image, values)
    if count != 1:
        raise ValueError("values.yaml does not have the image's repository and tag in the form that is expected")
    files["lifeboat/values.yaml"] = values.encode()
    path = OUTPUT / f"lifeboat-{version}.tgz"
    path.write_bytes(gzip.compress(tar_of(files), mtime=0))
    return path


def write_manifests(chart: Path) -> None:
    """Two files, since kubectl cannot apply a CRD and an object of its kind at once."""
    (OUTPUT / "lifeboat-crds.yaml").write_text("---\n".join(each.read_text() for each in sorted(CHART.glob("crds/*"))))
    flags = [f"--namespace={NAMESPACE}", "--no-hooks", f"--kube-version={OLDEST_KUBERNETES}"]
    namespace = f"apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {NAMESPACE}\n"
    (OUTPUT / "lifeboat.yaml").write_text(namespace + output_of("helm", "template", "lifeboat", chart, *flags))


def krew_manifest(version: str, downloads: str) -> Json:
    def platform(architecture: str) -> Json:
        tarball = OUTPUT / f"lifeboat-{version}-linux-{architecture}.tar.gz"
        kept = ("bin/lifeboat", "share/doc/lifeboat/THIRD-PARTY-NOTICES")
        return {
            "selector": {"matchLabels": {"os": "linux", "arch": architecture}},
            "uri": f"{downloads.rstrip('/')}/{tarball.name}",
            "sha256": digest_of(tarball),
            "files": [{"from": f"lifeboat-{version}/{each}", "to": "."} for each in kept],
            "bin": "lifeboat",
        }

    spec = {
        "version": f"v{version}",
        "homepage": downloads,
        "shortDescription": "Plan, drain and reboot nodes, and see who was hurt",
        "description": "Gets the pods off Kubernetes nodes before they go away, and keeps their workloads serving.",
        "platforms": [platform(each) for each in ARCHITECTURES],
    }
    header = {"apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin"}
    return {**header, "metadata": {"name": "lifeboat"}, "spec": spec}


def shipped_versions(architecture: str, native: str) -> dict[str, str]:
    """A cross build takes its libraries from its sysroot, and the certificates and zones from this machine."""
    names = re.findall(r"(?m)^[^#\n]+$", (ROOT / "tools/shipped-packages.txt").read_text())
    listed = output_of("dpkg-query", "--show", *names)
    listed += "" if architecture == native else (BUILD / f"sysroot-{architecture}/versions").read_text()
    versions = {name.partition(":")[0]: version for name, version in map(str.split, listed.splitlines())}
    return {name: versions[name] for name in names}


def bill_of_materials(version: str, roots: Mapping[str, Path], native: str) -> Json:
    """In CycloneDX, which unlike SPDX needs no time or address of its own."""
    components: list[Json] = []
    dependencies: list[Json] = []
    for architecture, root in roots.items():
        libraries: list[Json] = []
        for name, number in shipped_versions(architecture, native).items():
            purl = f"pkg:deb/debian/{quote(name)}@{quote(number)}?arch={architecture}"
            libraries.append({"type": "library", "bom-ref": purl, "name": name, "version": number, "purl": purl})
        binary = f"lifeboat-linux-{architecture}"
        hashes = [{"alg": "SHA-256", "content": digest_of(root / "lifeboat")}]
        components += [{"type": "application", "bom-ref": binary, "name": binary, "version": version, "hashes": hashes}]
        components += libraries
        dependencies.append({"ref": binary, "dependsOn": [each["bom-ref"] for each in libraries]})
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {"component": {"type": "application", "name": "lifeboat", "version": version}},
        "components": components,
        "dependencies": dependencies,
    }


def main(native: str, repository: str, downloads: str) -> None:
    version = output_of(BUILD / "lifeboat", "--version").split()[1]
    if f"\nversion: {version}\nappVersion: {version}\n" not in (CHART / "Chart.yaml").read_text():
        sys.exit(f"Chart.yaml does not have the version of CMakeLists.txt, {version}")
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir()
    for architecture in ARCHITECTURES:
        shutil.copy(BUILD / f"lifeboat-{version}-linux-{architecture}.tar.gz", OUTPUT)
        shutil.copy(BUILD / f"lifeboat_{version}_{architecture}.deb", OUTPUT)
    roots = {each: BUILD / ("rootfs" if each == native else f"rootfs-{each}") for each in ARCHITECTURES}
    write_image(roots, f"{repository}:{version}", OUTPUT / f"lifeboat-{version}-image.tar")
    write_manifests(write_chart(version, repository))
    (OUTPUT / "lifeboat.krew.yaml").write_text(yaml.safe_dump(krew_manifest(version, downloads), sort_keys=False))
    (OUTPUT / f"lifeboat-{version}-sbom.cdx.json").write_text(
        json.dumps(bill_of_materials(version, roots, native), indent=2) + "\n"
    )
    sums = "".join(f"{digest_of(each)}  {each.name}\n" for each in sorted(OUTPUT.iterdir()))
    (OUTPUT / "SHA256SUMS").write_text(sums)
    print(sums, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
