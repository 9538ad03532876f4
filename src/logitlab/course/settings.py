"""The `c.Logitlab` section of `nbgrader_config.py`."""

from traitlets import Bool, Dict, Float, Int, List, Unicode
from traitlets.config import Configurable

from logitlab.sandbox.limits import Limits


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

    timezone = Unicode("").tag(config=True)
    due = Dict(Unicode(), key_trait=Unicode()).tag(config=True)
    late_percent_per_day = Float(0, min=0, max=100).tag(config=True)
    late_grace_minutes = Float(0, min=0).tag(config=True)
    late_cap_percent = Float(100, min=0, max=100).tag(config=True)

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
        )
