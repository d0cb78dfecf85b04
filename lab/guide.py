"""Runs the commands in a page of the manual. No shell sees them, and each is kept on loopback."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from string import Template

from lab.cluster import REPOSITORY, Cluster
from lab.helm import helm, require_private_inits
from lab.lifeboat import NOWHERE, SAFE_ENVIRONMENT, Lifeboat, require_loopback
from lab.moto import REGION
from lab.real_node import RealNode


def commands_in(block: str, variables: Mapping[str, str]) -> Iterator[tuple[list[str], str | None]]:
    """Each with its here-document."""
    lines = iter(Template(block).substitute(variables).replace("\\\n", "").splitlines())
    for line in lines:
        document = "\n".join(iter(lines.__next__, "EOF")) if line.endswith("<<EOF") else None
        yield shlex.split(line.removesuffix("<<EOF"), comments=True), document


class Reader:
    def __init__(
        self,
        cluster: Cluster,
        folder: Path,
        nodes: Sequence[RealNode] = (),
        metadata_url: str = NOWHERE,
        aws_endpoint: str = NOWHERE,
    ) -> None:
        self.variables = {"REGISTRY": "localhost"}
        self._cluster = cluster
        self._folder = folder
        self._nodes = nodes
        self._metadata_url = metadata_url
        self._aws_endpoint = require_loopback(aws_endpoint)
        self._blocks: list[str] = []

    def open(self, page: str, skipping: int = 0) -> None:
        self.close()
        self._blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (REPOSITORY / "docs" / page).read_text())[skipping:]

    def close(self) -> None:
        if self._blocks:
            raise AssertionError(f"these commands were not run: {self._blocks}")

    def run_next(self) -> str:
        """One block, of which each command must succeed. Returns what they print."""
        with chdir(REPOSITORY):
            output = "".join(self._run(*each) for each in commands_in(self._blocks.pop(0), self.variables))
        print(output)
        return output

    def _run(self, words: list[str], document: str | None) -> str:
        program, *arguments = words
        kubeconfig = f"--kubeconfig={self._cluster.admin_kubeconfig}"
        for url in re.findall(r"\w+://\S+", " ".join(arguments)):
            require_loopback(url)
        if program == "helm":
            if "rebootJob" in " ".join(arguments):
                require_private_inits(self._cluster, self._nodes)
            return helm(*arguments, kubeconfig, folder=self._folder, values={"instanceMetadataURL": self._metadata_url})
        if program == "lifeboat":
            command = Lifeboat(
                [*arguments, kubeconfig], self._folder, aws_endpoint=self._aws_endpoint, env={"AWS_REGION": REGION}
            )
            try:
                if command.wait(300) != 0:
                    raise RuntimeError(command.log())
            finally:
                command.kill()
            return command.log()
        start = {
            "kubectl": ["kubectl", kubeconfig],
            # Debian's, whatever else is on the PATH.
            "aws": [str(shutil.which("aws", path=os.defpath)), f"--endpoint-url={self._aws_endpoint}"],
        }[program]
        env = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "AWS_DEFAULT_REGION": REGION, **SAFE_ENVIRONMENT}
        return subprocess.run(
            [*start, *arguments], input=document, env=env, check=True, stdout=subprocess.PIPE, text=True, timeout=300
        ).stdout
