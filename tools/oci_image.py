"""Packs a folder as a one-layer image, in a tar that both OCI tools and `docker load` read.

Usage: oci_image.py FOLDER NAME:TAG OUTPUT.tar USER ENTRYPOINT...
"""

import gzip
import hashlib
import io
import json
import platform
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path

_TYPE = "application/vnd.oci.image"


def _layer(folder: Path) -> bytes:
    """With no times or owners, so that the same files give the same image."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as layer:
        for path in sorted(folder.rglob("*")):
            entry = layer.gettarinfo(path, str(path.relative_to(folder)))
            entry.uid = entry.gid = entry.mtime = 0
            entry.uname = entry.gname = ""
            entry.mode = 0o755 if entry.mode & 0o100 else 0o644
            layer.addfile(entry, io.BytesIO(path.read_bytes()) if entry.isfile() else None)
    return buffer.getvalue()


def write_image(folder: Path, name: str, output: Path, user: str, entrypoint: Sequence[str]) -> None:
    files: dict[str, bytes] = {}

    def add_blob(kind: str, content: bytes) -> dict[str, object]:
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    layer = _layer(folder)
    machine = {"os": "linux", "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]}
    config = {
        **machine,
        "config": {"User": user, "Entrypoint": list(entrypoint), "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_TYPE}.manifest.v1+json",
        "config": add_blob("config.v1+json", json.dumps(config).encode()),
        "layers": [add_blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))],
    }
    config_path, layer_path = files
    names = {"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name.rpartition(":")[2]}
    entry = {**add_blob("manifest.v1+json", json.dumps(manifest).encode()), "platform": machine, "annotations": names}
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode()
    files["oci-layout"] = b'{"imageLayoutVersion":"1.0.0"}'
    files["manifest.json"] = json.dumps([{"Config": config_path, "RepoTags": [name], "Layers": [layer_path]}]).encode()
    with tarfile.open(output, "w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    write_image(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), sys.argv[4], sys.argv[5:])
