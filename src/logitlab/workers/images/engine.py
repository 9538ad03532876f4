"""Docker or Podman: finding it, building the grading image, and the command that runs it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from logitlab.errors import LogitlabError
from logitlab.files import digest_tree, write_tree
from logitlab.model.assignment import Assignment
from logitlab.model.limits import Limits
from logitlab.workers.images import contents

_HOW_TO_START = {
    "docker": "start Docker Desktop, or run `sudo systemctl start docker`",
    "podman": "run `podman machine start`",
}
_RECIPE = """FROM {base}
COPY libraries.sh python.txt requirements.txt constraints.txt /opt/files/
RUN bash /opt/files/libraries.sh
COPY . /opt/files/
RUN bash -e /opt/files/package.sh
"""
# Podman's own defaults may be above what this user is allowed.
ULIMITS = ["--ulimit", "nofile=1024:1024", "--ulimit", "nproc=4096:4096"]
# Enough to give a process to another user, and to end it and clear up after it.
_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID")


def installed() -> list[str]:
    return [name for name in _HOW_TO_START if shutil.which(name)]


def running() -> str:
    """The first engine that answers."""
    problems = []
    for name in installed():
        try:
            answer = subprocess.run([name, "ps", "--quiet"], capture_output=True, timeout=30)
            said = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if answer.returncode == 0:
                return name
        except subprocess.TimeoutExpired:
            said = "it did not answer"
        problems.append(f"{name.title()} is not running: {_HOW_TO_START[name]}. ({said})")
    advice = "\n".join(problems) or "Install Docker or Podman, and start it."
    raise LogitlabError(f"No container could be started, so nothing was graded.\n{advice}")


def image(engine: str, assignment: Assignment) -> str:
    """Its tag is a hash of what goes into it, so it is built again whenever that changes."""
    base = assignment.limits.base_image or f"python:{contents.PYTHON}-slim"
    files = contents.installation(assignment) | {"Dockerfile": _RECIPE.format(base=base).encode()}
    files |= {
        f"{name}.sh": contents.script(name, "/opt/files") for name in ("libraries", "package")
    }
    tag = f"logitlab:{digest_tree(files)[:12]}"
    if subprocess.run([engine, "image", "inspect", tag], capture_output=True).returncode:
        _build(engine, tag, files)
    return tag


def _build(engine: str, tag: str, files: dict[str, bytes]) -> None:
    print(f"Building the image {tag}. This needs the network, and a few minutes.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), files)
        command = [engine, "build", "--force-rm", "--network=host", *ULIMITS, "--tag", tag, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as build:
            for line in build.stdout or ():
                print(f"  {line.decode(errors='replace').rstrip()}", file=sys.stderr)
    if build.returncode:
        raise LogitlabError("The image could not be built; the cause is above. Nothing was graded.")


def run_command(engine: str, tag: str, name: str, limits: Limits) -> list[str]:
    """It has no network, and of this machine's files only the `readable` folders."""
    command = [engine, "run", "--rm", "--interactive", "--name", name, "--pull=never", *ULIMITS]
    command += ["--network=none", "--log-driver=none", "--security-opt=no-new-privileges"]
    command += ["--user=0", "--cap-drop=ALL", *(f"--cap-add={each}" for each in _CAPABILITIES)]
    for folder in (Path(each) for each in limits.readable if Path(each).exists()):
        if any(Path(secret).resolve().is_relative_to(folder.resolve()) for secret in limits.hidden):
            raise LogitlabError(
                f"c.Logitlab.readable: {folder} holds the course. Name a part of it."
            )
        command.append(f"--volume={folder.resolve()}:{folder.absolute()}:ro")
    program = ["-P", "-m", "logitlab.workers.container_main"]
    return [*command, "--entrypoint=/opt/logitlab/bin/python", tag, *program]
