"""A worker in a container, which gets its work on standard input and answers on standard output."""

import contextlib
import io
import os
import pickle
import subprocess
import tempfile
import uuid
from multiprocessing.connection import Connection
from typing import Any

from logitlab.model import results
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome, Task
from logitlab.workers.images import engine
from logitlab.workers.local import BaseWorker, Files

_PATIENCE_SECONDS = 10


class _OnlyResults(pickle.Unpickler):
    """Whatever took over the container must not be able to run code out here."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(results).get(name)
        if not (isinstance(found, type) and found.__module__ == module == results.__name__):
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a result")
        return found


class ContainerWorker(BaseWorker):
    def __init__(self, assignment: Assignment, core: int | None, program: str, image: str) -> None:
        self._engine, self._image = program, image
        super().__init__(assignment, core)

    def _start(self) -> None:
        self._name, self._log = f"logitlab-{uuid.uuid4().hex[:12]}", tempfile.TemporaryFile()  # noqa: SIM115
        command = engine.run_command(self._engine, self._image, self._name, self.assignment.limits)
        (their_input, ours_out), (ours_in, their_output) = os.pipe(), os.pipe()
        self._client = subprocess.Popen(
            command,
            stdin=their_input,
            stdout=their_output,
            stderr=self._log,
            start_new_session=True,
        )
        os.close(their_input)
        os.close(their_output)
        self._requests: Connection = Connection(ours_out, readable=False)
        self._replies: Connection = Connection(ours_in, writable=False)
        self._is_briefed = False

    def _exchange(self, files: Files, task: Task) -> Outcome:
        try:
            if not self._is_briefed:
                self._requests.send((self.assignment, self._core))
            self._is_briefed = True
            self._requests.send((files, task))
            outcome: Outcome = _OnlyResults(io.BytesIO(self._replies.recv_bytes())).load()
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip() or str(error)
            problem = "the grader's container stopped"
            outcome = Outcome(problem=problem, our_fault=True, traceback=said[-4000:])
        return outcome

    def _interrupt(self) -> None:
        """The container ends with its input, and so also when this process is killed."""
        with contextlib.suppress(OSError):
            self._requests.close()

    def _await_end(self) -> None:
        self._replies.close()
        try:
            has_failed = self._client.wait(_PATIENCE_SECONDS) != 0
        except subprocess.TimeoutExpired:
            has_failed = True
        if has_failed:
            subprocess.run([self._engine, "rm", "--force", self._name], capture_output=True)
            self._client.kill()
            self._client.wait()
        self._log.close()
