"""With names and numbers that collide, work is credited to its authors or to nobody."""

from downloads import MOODLE_LAYOUTS, table
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.lms.archive import ArchiveFile
from logitlab.lms.directory import Directory
from logitlab.lms.system import Names
from logitlab.lms.systems import read_roster, system_of

NAMES = ["Jo Doe", "Doe Jo", "Jo Do", "A", "A 1", "A_1", "A1", "A-Jo Doe", "A_2_3", "Jö Doe"]
NUMBERS = st.permutations(range(1, 9))
LAYOUTS = ["canvas", "canvas groups", *MOODLE_LAYOUTS, *(f"teams {x}" for x in MOODLE_LAYOUTS)]


@settings(max_examples=400)
@given(
    people=st.lists(
        st.tuples(*[st.sampled_from(NAMES)] * 2, st.booleans()), min_size=1, max_size=8
    ),
    numbers=NUMBERS,
    others=NUMBERS,
    layout=st.sampled_from(LAYOUTS),
    file=st.sampled_from(["work.ipynb", "1_2_work.ipynb"]),
)
def test_work_never_goes_to_the_wrong_student(
    tmp_path_factory, people, numbers, others, layout, file
):
    is_shared = "teams" in layout or "groups" in layout
    teams = sorted({team for _, team, _ in people})
    canvas = [["Student", "ID", "SIS Login ID", "Section"]]
    moodle, entries = [["Identifier", "Full name", "Username", "Group"]], {}
    for n, (name, team, hands_in) in enumerate(people):
        canvas.append([name, numbers[n], f"s{n}", ""])
        moodle.append([f"Participant {numbers[n]}", name, f"s{n}", team * is_shared])
        authors = [f"s{k}" for k, p in enumerate(people) if k == n or (is_shared and p[1] == team)]
        other = others[teams.index(team) if is_shared else n]
        if "canvas" in layout:
            label = "".join(c for c in name.lower() if c.isalnum() or c == "_")
            entry = f"{label}_{numbers[n]}_{880000 + other}_{file}"
        else:
            label, number = (team, other) if is_shared else (name, numbers[n])
            entry = layout.split()[-1].format(f"{label.replace('_', ' ')}_{number}", file)
        entries |= {entry: " ".join(authors).encode()} if hands_in or not n else {}
    path = tmp_path_factory.getbasetemp() / "colliding.csv"
    path.write_bytes(table(canvas if "canvas" in layout else moodle))
    roster, directory = read_roster(path, "a1"), Directory({}, "a1")
    directory.enrol(roster.table, roster.people)
    files = [ArchiveFile(tuple(n.split("/")), len(c), lambda c=c: c) for n, c in entries.items()]
    system, files = system_of(files, None)
    download = system.read_download(files, Names(["a1"], ["work"]), directory)

    groups = directory.groups()
    for submission in download.submissions:
        credited = {member for who in submission.owners for member in groups.get(who, [who])}
        credited -= {submission.team}
        assert credited and all(
            credited <= set(each.read().decode().split()) for each in submission.files
        )
    matched = sum(len(submission.files) for submission in download.submissions)
    assert matched + len(download.unmatched) == len(files)
    assert is_shared or "_2_3" in repr(people) or file[0] == "1" or not download.unmatched
