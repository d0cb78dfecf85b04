"""Packs a folder for each architecture as a one-layer image, in a tar that both OCI tools and `docker load` read.

Usage: oci_image.py NAME:TAG OUTPUT.tar ARCHITECTURE=FOLDER...
"""

import gzip
import hashlib
import io
import json
import sys
import tarfile
from collections.abc import Mapping, Sequence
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


def write_image(
    folders: Mapping[str, Path],
    name: str,
    output: Path,
    user: str = "1000:1000",
    entrypoint: Sequence[str] = ("/lifeboat",),
) -> None:
    """`folders` is by architecture. A Docker that cannot hold several takes the first."""
    files: dict[str, bytes] = {}

    def add_blob(kind: str, content: bytes) -> dict[str, object]:
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    def add_document(kind: str, fields: Mapping[str, object]) -> dict[str, object]:
        return add_blob(kind, json.dumps({"schemaVersion": 2, "mediaType": f"{_TYPE}.{kind}", **fields}).encode())

    images = []
    for architecture, folder in folders.items():
        layer = _layer(folder)
        machine = {"os": "linux", "architecture": architecture}
        config = {
            **machine,
            "config": {"User": user, "Entrypoint": list(entrypoint), "Env": ["PATH=/bin"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
        }
        parts = {
            "config": add_blob("config.v1+json", json.dumps(config).encode()),
            "layers": [add_blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))],
        }
        images.append({**add_document("manifest.v1+json", parts), "platform": machine})
    config_path, layer_path, *_ = files
    whole = images[0] if len(images) == 1 else add_document("index.v1+json", {"manifests": images})
    names = {"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name.rpartition(":")[2]}
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [{**whole, "annotations": names}]}).encode()
    files["oci-layout"] = b'{"imageLayoutVersion":"1.0.0"}'
    files["manifest.json"] = json.dumps([{"Config": config_path, "RepoTags": [name], "Layers": [layer_path]}]).encode()
    output.write_bytes(tar_of(files))


def tar_of(files: Mapping[str, bytes]) -> bytes:
    """With no times or owners."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


if __name__ == "__main__":
    pairs = (each.split("=", 1) for each in sys.argv[3:])
    write_image({architecture: Path(folder) for architecture, folder in pairs}, sys.argv[1], Path(sys.argv[2]))
