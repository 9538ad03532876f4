"""The fork server's program, each of whose children serves the judge with a shell."""

import socket

from logitlab.kernel import allowances, preloading
from logitlab.kernel.server import Server
from logitlab.kernel.shell import StudentShell
from logitlab.model.limits import Limits
from logitlab.sandbox import forking
from logitlab.wire.channel import Channel


def serve_forks(shell: StudentShell, control: socket.socket) -> None:
    def load(modules: list[str]) -> None:
        preloading.load(modules, shell)

    def run_child(channel: Channel, limits: Limits) -> None:
        Server(shell, channel, limits.output_kb * 1024).serve()

    allowances.install()
    forking.serve(control, load, run_child)
