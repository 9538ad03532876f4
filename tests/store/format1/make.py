"""Makes course.tar.xz. Run it with the logitlab of commit 98f3a93, which wrote format 1.

The archive holds `course/`, with a synthetic class, and `expected/`, with the downloads that were
imported, the tables that the same logitlab exported, and the names in its feedback zips.
"""

import csv
import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from logitlab.course.samples import Catalogue
from nbgrader.api import Gradebook

from logitlab.course.folder import Course
from logitlab.course.source import load_assignment

SETTINGS = """
c.Logitlab.timezone = "America/Chicago"
c.Logitlab.due = {"ps1": "2027-02-05 11:59 PM", "ps3": "2027-03-05 11:59 PM"}
c.Logitlab.late_percent_per_day = 10
"""
LOGINS = ["s1", "s2", "s3", "s4", "s5"]


def logitlab(folder, *words):
    status = subprocess.run([sys.executable, "-m", "logitlab", *map(str, words)], cwd=folder)
    assert status.returncode in (0, 3)


def notebooks(root, name):
    course = Course.find(root)
    samples = Catalogue(course, load_assignment(course, name)).make_class(4, seed=1)
    return [next(iter(sample.files.values())) for sample in samples]


def write(folder, name, files, rows):
    with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
        for file, content in files.items():
            archive.writestr(file, content)
    csv.writer(text := io.StringIO()).writerows(rows)
    (folder / f"{name}.csv").write_text(text.getvalue())
    return name, folder / f"{name}.zip", "--roster", folder / f"{name}.csv"


def canvas(folder, work):
    rows = [["Student", "ID", "SIS Login ID", "Section", "ps1 (9917)"]]
    rows += [["    Points Possible", "", "", "", "100.00"]]
    rows += [[f"{who.upper()}, Synthetic", 4100 + n, who, "A", ""] for n, who in enumerate(LOGINS)]
    files = {
        f"{LOGINS[n]}synthetic{'_LATE' * (n == 1)}_{4100 + n}_{880100 + n}_my_work.ipynb": content
        for n, content in enumerate(work)
    }
    return write(folder, "ps1", files, rows)


def moodle(folder, work):
    rows = [["Identifier", "Full name", "ID number", "Status", "Grade", "Maximum Grade"]]
    rows[0] += ["Last modified (submission)", "Last modified (grade)"]
    for n, who in enumerate(LOGINS):
        status = "Submitted for grading"
        status += " - Extension granted until: Monday, 8 March 2027, 11:59 PM" * (n == 0)
        rows += [
            [f"Participant {70310 + n}", f"Synthetic {who.upper()}", who, status, "", "100.00"]
        ]
        rows[-1] += ["Sunday, 7 March 2027, 9:41 PM" if n < len(work) else "-", "-"]
    files = {
        f"Synthetic {LOGINS[n].upper()}_{70310 + n}_assignsubmission_file/mine.ipynb": content
        for n, content in enumerate(work)
    }
    return write(folder, "ps3", files, rows)


def mark(root):
    with Gradebook(f"sqlite:///{root}/gradebook.db", "logitlab") as book:
        for assignment in book.assignments:
            for submission in assignment.submissions:
                if (assignment.name, submission.student_id) == ("ps1", "s3"):
                    continue
                (notebook,) = submission.notebooks
                waiting = [grade for grade in notebook.grades if grade.needs_manual_grade]
                for grade in waiting:
                    grade.manual_score, grade.needs_manual_grade = grade.max_score - 1.5, False
                for comment in notebook.comments:
                    if comment.name in [grade.name for grade in waiting]:
                        comment.manual_comment = f"On {comment.name}, for {submission.student_id}."
        book.db.commit()


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return None if "__pycache__" in member.name else member


with tempfile.TemporaryDirectory() as home:
    root, expected = Path(home, "course"), Path(home, "expected")
    expected.mkdir()
    logitlab(home, "init", "course")
    with (root / "nbgrader_config.py").open("a") as config:
        config.write(SETTINGS)
    for name, download in (("ps1", canvas), ("ps3", moodle)):
        work = notebooks(root, name)
        logitlab(root, "build", name)
        logitlab(root, "import", *download(expected, work))
        logitlab(root, "grade", name)
    mark(root)
    work = notebooks(root, "ps1")
    logitlab(root, "import", *canvas(expected, [*work[:3], work[3][:500]]))
    logitlab(root, "grade", "ps1")
    logitlab(root, "extend", "ps3", "s2", "1", "day")
    logitlab(root, "extend", "ps3", "s5", "2027-03-10")
    for name in ("ps1", "ps3"):
        logitlab(root, "export", name, "--into", expected / f"{name}.csv", "--out", expected)
        with zipfile.ZipFile(path := expected / f"{name}-feedback.zip") as feedback:
            path.with_suffix(".txt").write_text("\n".join(feedback.namelist()))
        path.unlink()
    with tarfile.open(Path(__file__).with_name("course.tar.xz"), "w:xz", preset=9) as archive:
        for folder in (root, expected):
            archive.add(folder, folder.name, filter=anonymous)
