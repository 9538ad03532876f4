"""Drawing each distinct picture once, from what the released plot helpers hand over."""

import base64
import functools
from pathlib import Path

import numpy as np

from logitlab.grading.outputs import Output
from logitlab.grading.process import Stopped, StudentProcess
from logitlab.model.assignment import Assignment
from logitlab.sandbox.fork_server import ForkServer
from logitlab.wire.failures import error_output


class PlotRenderer:
    """A sandboxed process that runs the instructor's drawing code and never a student's.

    A picture depends only on its recipe, so sharing one between students passes nothing on.
    """

    def __init__(self, fork_server: ForkServer, scratch: Path, assignment: Assignment) -> None:
        self._is_wanted = assignment.draws_pictures
        self._start = functools.partial(StudentProcess, fork_server, scratch, assignment.support)
        self._process = self._start()
        self._paint = functools.lru_cache(maxsize=512)(self._draw)

    def finish(self, outputs: list[Output]) -> list[Output]:
        """The same outputs, with each recipe replaced by its picture."""
        return [
            self._paint(*output["recipe"]) if "recipe" in output else output
            for output in outputs
            if self._is_wanted or "recipe" not in output
        ]

    def _draw(self, structure: bytes, arrays: bytes) -> Output:
        try:
            self._process.renew()
            png, text = self._process.request("paint", structure, np.frombuffer(arrays, np.uint8))
        except (Exception, Stopped) as error:
            self._process.close()
            self._process = self._start()
            return error_output(ValueError(f"this figure could not be drawn: {error}"))
        data = {"image/png": base64.b64encode(png).decode(), "text/plain": text}
        return {"output_type": "display_data", "data": data, "metadata": {}}
