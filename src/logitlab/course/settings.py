"""The `c.Logitlab` section of `nbgrader_config.py`."""

import math
from typing import Any

from nbgrader.preprocessors import AssignLatePenalties
from traitlets import Bool, Dict, Enum, Float, Int, List, TraitError, Unicode, validate
from traitlets.config import Configurable

from logitlab.model.limits import Limits
from logitlab.store.standings import LatePolicy

_DAY = 24 * 3600
_VISIBILITIES = ("visible", "after_due_date", "after_published", "hidden")


class Logitlab(Configurable):
    """Limits on student code, and the course's deadlines. `docs/configuration.md` explains each."""

    sandbox = Bool(Limits.sandbox).tag(config=True)
    cpu_seconds = Float(Limits.cpu_seconds, min=0.1).tag(config=True)
    idle_seconds = Float(Limits.idle_seconds, min=0.1).tag(config=True)
    total_seconds = Float(Limits.total_seconds, min=1).tag(config=True)
    memory_mb = Int(Limits.memory_mb, min=64).tag(config=True)
    scratch_mb = Int(Limits.scratch_mb, min=1).tag(config=True)
    output_kb = Int(Limits.output_kb, min=1, max=2048).tag(config=True)
    readable = List(Unicode()).tag(config=True)
    environment = Dict(Unicode(), key_trait=Unicode()).tag(config=True)

    container = Bool(False).tag(config=True)
    container_base = Unicode("").tag(config=True)
    gradescope_memory_mb = Int(400, min=64).tag(config=True)
    gradescope_seconds = Float(200, min=1).tag(config=True)
    gradescope_visibility = Enum(_VISIBILITIES, "after_due_date").tag(config=True)

    hand_out = Dict(List(Unicode()), key_trait=Unicode()).tag(config=True)
    keep_back = Dict(List(Unicode()), key_trait=Unicode()).tag(config=True)
    visible_hints = Bool(True).tag(config=True)

    timezone = Unicode("").tag(config=True)
    due = Dict(Unicode(), key_trait=Unicode()).tag(config=True)
    late_percent_per_day = Float(0, min=0, max=100).tag(config=True)
    late_grace_minutes = Float(0, min=0).tag(config=True)
    late_cap_percent = Float(100, min=0, max=100).tag(config=True)

    @validate("environment")
    def _check_environment(self, proposal: Any) -> Any:
        for name, value in proposal.value.items():
            if name == "HOME":
                raise TraitError("c.Logitlab.environment cannot set HOME, the scratch folder.")
            if not name or "=" in name or "\0" in name + value:
                raise TraitError(f"c.Logitlab.environment: {name!r} is not a valid variable.")
        return proposal.value

    def _cpu_seconds_default(self) -> float:
        return self._nbgraders_timeout()

    def _idle_seconds_default(self) -> float:
        return self._nbgraders_timeout()

    def _nbgraders_timeout(self) -> float:
        """A course that gives its cells longer under stock nbgrader gives them as long here."""
        steps = (self.config.get(step, {}) for step in ("Execute", "ExecutePreprocessor"))
        timeouts = [step.get("timeout") for step in steps]
        return max([Limits.cpu_seconds, *(t for t in timeouts if isinstance(t, int | float))])

    def limits(self, hidden: list[str]) -> Limits:
        return Limits(
            cpu_seconds=self.cpu_seconds,
            idle_seconds=self.idle_seconds,
            total_seconds=self.total_seconds,
            memory_mb=self.memory_mb,
            scratch_mb=self.scratch_mb,
            output_kb=self.output_kb,
            sandbox=self.sandbox,
            readable=tuple(self.readable),
            hidden=tuple(hidden),
            environment=tuple(sorted(self.environment.items())),
            container=self.container,
            base_image=self.container_base,
        )

    def late_policy(self) -> LatePolicy:
        """Ours if it is set, and otherwise nbgrader's plugin."""
        if self.late_percent_per_day:
            return LatePolicy(self.timezone, self._penalty)
        step = AssignLatePenalties(config=self.config)
        step.init_plugin()
        theirs = step.plugin_inst.late_submission_penalty
        return LatePolicy(self.timezone, lambda *facts: float(theirs(*facts) or 0))

    def _penalty(self, student: str, earned: float, seconds_late: float) -> float:
        if seconds_late <= self.late_grace_minutes * 60:
            return 0.0
        percent = math.ceil(seconds_late / _DAY) * self.late_percent_per_day
        return earned * min(percent, self.late_cap_percent) / 100
