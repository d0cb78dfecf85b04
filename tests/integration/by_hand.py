"""Runs a person's commands, with their output in a pipe or on a terminal."""

import fcntl
import json
import os
import pty
import struct
import termios
import threading
from contextlib import suppress

from scene import BINARY

from lab.lifeboat import Lifeboat
from lab.objects import unique
from lab.waiting import wait_for


def as_person(stage):
    person = stage.cluster.add_user("cluster-admin")
    return person.requests, stage.cluster.kubeconfig(person.identity)


class Command(Lifeboat):
    """Its log is its standard error."""

    def __init__(self, stage, *arguments, stdout=None, kubeconfig=None, **settings):
        self._stdout = stdout or stage.folder / unique("stdout")
        kubeconfig = kubeconfig or stage.cluster.admin_kubeconfig
        redirect = ["sh", "-c", 'exec "$@" >"$0"', str(self._stdout)]
        super().__init__(
            [*arguments, f"--kubeconfig={kubeconfig}"], stage.folder, wrapper=redirect, **{"binary": BINARY, **settings}
        )
        stage.callback(lambda: print(self.output(), self.log()))
        stage.callback(self.kill)

    def output(self):
        return self._stdout.read_text() if self._stdout.exists() else ""

    def await_output(self, text):
        wait_for(f'"{text}" in the output', lambda: text in self.output())

    def succeed(self):
        assert self.wait() == 0, self.log()
        return self.output()

    def json(self):
        return json.loads(self.succeed())


class OnTerminal(Command):
    def __init__(self, stage, *arguments, **settings):
        self._shown = bytearray()
        master, self._slave = pty.openpty()
        fcntl.ioctl(self._slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self._reader = threading.Thread(target=self._read, args=(master,), daemon=True)
        self._reader.start()
        super().__init__(stage, *arguments, stdout=os.ttyname(self._slave), **settings)

    def _read(self, master):
        with suppress(OSError), open(master, "rb", buffering=0) as screen:
            while piece := screen.read(4096):
                self._shown += piece

    def output(self):
        return self._shown.decode(errors="replace").replace("\r\n", "\n")

    def succeed(self):
        assert self.wait() == 0, self.log()
        os.close(self._slave)
        self._reader.join()
        return self.output()
