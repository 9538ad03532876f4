"""The `nbgrader_config.py` of logitlab 0.1 is rewritten, and never leads to unconfined grading."""

import json
import tarfile
import urllib.request

import pytest
from support import RIGHT, ROOT, Classroom, free_port, is_listening, serving, snapshot, wait_until

from logitlab.commands.next_term import init_from
from logitlab.errors import LogitlabError

with tarfile.open(ROOT / "tests/store/format1/course.tar.xz") as archive:
    OLD = archive.extractfile("course/nbgrader_config.py").read().decode()
OLD_BLOCK = OLD[OLD.index("c.Autograde.sanitize_pre") : OLD.index("\nc.Logitlab.timezone")]
CALL = "plugins.configure(c)\n"
NEW = OLD.replace(OLD_BLOCK, CALL)
FORCE = "c.GenerateFeedback.force = True"


def config_file(room):
    return room.root / "nbgrader_config.py"


def backups(room):
    return [path.read_bytes() for path in room.root.glob(".logitlab/backups/nbgrader_config-*")]


def test_a_format_2_course_with_the_old_block_is_rewritten_once(marked):
    limits = "c.Logitlab.cpu_seconds = 1\nc.Logitlab.idle_seconds = 1\nc.Logitlab.memory_mb = 300\n"
    ours = f"{limits}c.Logitlab.due = {{}}\n"
    config_file(marked).write_text(OLD + ours)
    output = marked.run("logitlab", "report", "a1")
    (backup,) = marked.root.glob(".logitlab/backups/nbgrader_config-*")
    assert "now calls `plugins.configure(c)`" in output and backup.name in output
    assert (config_file(marked).read_text(), backup.read_text()) == (NEW + ours, OLD + ours)
    assert "plugins.configure" not in marked.run("logitlab", "report", "a1")
    assert len(backups(marked)) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(
            OLD.replace(FORCE, f"{FORCE}\n# Ours:\nc.Exchange.root = '/srv/x'"),
            NEW.replace(CALL, f"# Ours:\nc.Exchange.root = '/srv/x'\n{CALL}"),
            id="a setting and comments inside the block",
        ),
        pytest.param(
            OLD.replace(FORCE, "c.GenerateFeedback.force = False"),
            NEW.replace(CALL, f"c.GenerateFeedback.force = False\n{CALL}"),
            id="a harmless change",
        ),
        pytest.param(OLD.replace(f"{FORCE}\n", ""), NEW, id="a line deleted"),
        pytest.param(f"{OLD}mine = SaveCells\n", f"{NEW}mine = SaveCells\n", id="an old import"),
        pytest.param(
            f"{OLD}c.ExportApp.plugin_class = 'mine.Exporter'\n",
            f"{NEW}c.ExportApp.plugin_class = 'mine.Exporter'\n",
            id="an exporter below the block",
        ),
        pytest.param(OLD.replace("\n", "\r\n"), NEW.replace("\n", "\r\n"), id="Windows lines"),
        pytest.param(f"\ufeff# Café\f\n{OLD}", f"\ufeff# Café\f\n{NEW}", id="a byte order mark"),
    ],
)
def test_what_the_teacher_wrote_is_kept(room, old, new):
    config_file(room).write_bytes(old.encode())
    course = room.course
    assert (config_file(room).read_bytes(), backups(room)) == (new.encode(), [old.encode()])
    assert course.config.Autograde.exporter_class.endswith("nbgrader_steps.Grade")
    assert course.settings.timezone == "America/Chicago"


def test_a_linked_private_file_stays_linked_and_private(room):
    (target := room.root / "settings.py").write_text(OLD)
    target.chmod(0o600)
    config_file(room).unlink()
    config_file(room).symlink_to(target)
    assert room.course.assignments() == ["a1"]
    assert config_file(room).is_symlink() and target.read_text() == NEW
    (backup,) = room.root.glob(".logitlab/backups/*")
    assert [path.stat().st_mode & 0o777 for path in (target, backup)] == [0o600, 0o600]


def test_a_new_term_starts_with_the_rewritten_file(room, tmp_path):
    config_file(room).write_text(OLD)
    init_from(tmp_path / "next", room.root)
    assert CALL in config_file(Classroom(tmp_path / "next")).read_text()


def test_a_file_that_only_mentions_the_old_block_is_left_alone(room):
    room.configure("# It was plugins.GradeSubmission.\nnote = 1  # And plugins.FeedbackPage.")
    before = snapshot(room.root)
    assert room.course.assignments() == ["a1"]
    assert snapshot(room.root) == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[plugins.GradeSubmission]", "[SaveCells, plugins.GradeSubmission]"),
        ("else step", "else step  # Ours."),
        ("c.Autograde.exporter_class", "if True: c.Autograde.exporter_class"),
        (FORCE, "mine = plugins.FeedbackPage"),
        (FORCE, "c.ExportApp.plugin_class = 'mine.Exporter'"),
    ],
)
def test_an_altered_block_is_refused_and_left_alone(room, before, after):
    config_file(room).write_text(OLD.replace(before, after))
    files = snapshot(room.root)
    with pytest.raises(LogitlabError, match=r"Replace the block .* with `plugins.configure\(c\)`"):
        room.grade()
    assert snapshot(room.root) == files


@pytest.fixture
def trace(marked, tmp_path):
    """The file that a resubmission would make if it were run unconfined."""
    path = tmp_path / "ran"
    marked.hand_in("a", RIGHT | {"double": f"open({str(path)!r}, 'w')"})
    return path


def results(room):
    return [snapshot(room.root / top) for top in ("release", "autograded", "feedback")]


@pytest.mark.parametrize(
    ("config", "command"),
    [
        pytest.param(OLD, "autograde a1 --force", id="old-autograde"),
        pytest.param(OLD, "generate_assignment a1 --force", id="old-generate_assignment"),
        pytest.param(OLD, "generate_feedback a1 --force", id="old-generate_feedback"),
        pytest.param(OLD, "export", id="old-export"),
        pytest.param(NEW + "mistyped", "autograde a1 --force", id="mistyped-autograde"),
    ],
)
def test_nbgrader_does_nothing_with_a_file_that_fails(marked, trace, config, command):
    before = results(marked)
    config_file(marked).write_text(config)
    output = marked.run("nbgrader", *command.split(), expect=(1,))
    assert "nothing was done. Run `logitlab build`" in output.splitlines()[-1]
    assert not trace.exists() and not (marked.root / "grades.csv").exists()
    assert results(marked) == before


def test_the_formgrader_does_nothing_with_the_old_file(marked, trace, tmp_path):
    before = results(marked)
    config_file(marked).write_text(OLD)
    port, log = free_port(), tmp_path / "log"
    options = "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"
    button = urllib.request.Request(
        f"http://127.0.0.1:{port}/formgrader/api/submission/a1/a/autograde",
        headers={"Authorization": "token test"},
        method="POST",
    )
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(marked.root, "jupyter-server", *options, "--ServerApp.port_retries=0", log=log):
        wait_until(lambda: is_listening(port))
        with without_proxy.open(button, timeout=120) as response:
            result = json.load(response)
    assert not result["success"] and "Run `logitlab build`" in result["log"]
    assert not trace.exists() and results(marked) == before
