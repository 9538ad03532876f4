"""Canvas and Moodle downloads of a synthetic class's work on the small notebook."""

import csv
import io
import json
import zipfile

from support import RIGHT, filled_in

from logitlab.course.source import load_assignment

# A login, a first and a last name, what they hand in, and its score out of 12.
CLASS = [
    ("zoe", "Zoë", "Sámple", "renamed", 10),
    ("twin1", "Sam", "Twin", "double", 4),
    ("twin2", "Sam", "Twin", "mean", 6),
    ("under", "Under_Score", "Sample, Jr", "zipped", 10),
    ("formula", "=1+1", "Sample", "blank", 0),
    ("broken", "Broken", "Sample", "broken", None),
    ("waiting", "Waiting", "Sample", "written", None),
    ("absent", "Absent", "Sample", None, None),
]
MOODLE_LAYOUTS = [
    "{}_assignsubmission_file_{}",
    "{}_assignsubmission_file_/{}",
    "{}_assignsubmission_file/{}",
]


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def uploads(room, kind):
    def notebook(answers):
        return json.dumps(filled_in(load_assignment(room.course, "a1"), answers)).encode()

    if kind in RIGHT:
        return {"work.ipynb": notebook({kind: RIGHT[kind]})}
    return {
        "renamed": lambda: {"Copy of hw_1_2-1.ipynb": notebook(RIGHT), "results.csv": b"1,2"},
        "zipped": lambda: {
            "all.zip": zipped({"a1/work.ipynb": notebook(RIGHT), "__MACOSX/._x": ""})
        },
        "blank": lambda: {"work.ipynb": notebook({})},
        "broken": lambda: {"work.ipynb": notebook(RIGHT)[:200]},
        "written": lambda: {"work.ipynb": notebook(RIGHT | {"why": "Outliers."})},
        None: dict,
    }[kind]()


def table(rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue().encode("utf-8-sig")


def canvas(room, people, late=()):
    files = {"sampleabsent_4107_text.html": b"<p>Sorry</p>"}
    rows = [["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (1)", "A1 (9917)"]]
    rows.append(["    Points Possible", "", "", "", "", "5.00", "24.00"])
    for n, (login, first, last, kind, _) in enumerate(people):
        rows.append([f"{last}, {first}", 4100 + n, f"00{n}9", login, "ML", "4.00", ""])
        label = "".join(c for c in (last + first).lower() if c.isalnum() or c == "_")
        for k, (name, content) in enumerate(uploads(room, kind).items()):
            files[f"{label}{'_LATE' * (login in late)}_{4100 + n}_{880000 + 10 * n + k}_{name}"] = (
                content
            )
    return write(room, files, rows)


def moodle(
    room, people, layout=MOODLE_LAYOUTS[2], first_number=70310, when="Monday, 1 March 2027, 9:41 PM"
):
    files = {"index.html": b"<p>List</p>"}
    rows = [
        [
            "Identifier",
            "Full name",
            "ID number",
            "Email address",
            "Status",
            "Grade",
            "Maximum Grade",
        ]
    ]
    rows[0] += ["Grade can be changed", "Last modified (submission)", "Last modified (grade)"]
    for n, (login, first, last, kind, _) in enumerate(people, start=first_number):
        rows.append([f"Participant {n}", f"{first} {last}", login, f"{login}@example.org"])
        rows[-1] += ["Submitted for grading", "", "24.00", "Yes", when if kind else "-", "-"]
        for name, content in uploads(room, kind).items():
            files[layout.format(f"{first} {last}".replace("_", " ") + f"_{n}", name)] = content
    return write(room, files, rows)


def write(room, files, rows):
    archive, roster = room.root.parent / "download.zip", room.root.parent / "roster.csv"
    archive.write_bytes(zipped(files))
    roster.write_bytes(table(rows))
    return archive, roster
