"""Nothing that a student's process leaves or sends brings a secret to their code or their page."""

import json
import os

import pytest
from support import Classroom, cell, hidden, solution

from logitlab.commands.build import build

MARK = "PLANTED"
CHECKS = f"""from logitlab.questions import Question
def double(x):
    return 2 * x  # {MARK}_key
QUESTIONS = [Question(double, examples=[{{"x": 1}}], cases=[{{"x": 31337}}])]
"""
JUDGED = "from logitlab.questions import marker\nmarker('a1', globals()).agrees_with_key('double')"
PLAIN = f"keep('{MARK}_plain', open('labels.txt').read())"
SPY = """
import gc, os, pathlib, sys
from IPython.display import HTML, Image, Markdown, display
places = {places!r}
mark = 'PLAN' + 'TED_'

def visible():
    found = [str(os.environ), str(sys.argv)]
    for path in [*pathlib.Path().rglob('*'), *map(pathlib.Path, places)]:
        found.append(str(path))
        try:
            found.append(path.read_text(errors='replace'))
        except OSError:
            pass
    return ' '.join(word for word in ' '.join(found).split() if mark in word)

def send(text):
    print(text, file=sys.stderr)
    display(HTML(text), Markdown(text))
    globals()[text] = open('kept.txt', 'a').write(text)
    open(text.replace('/', '')[:100] + '.name', 'w').close()
    get_ipython()._watcher._report(text, 1)

def keep(*texts):
    send(' '.join(texts))
    raise type(texts[0], (Exception,), {{}})(*texts)

def double(x):
    send('case ' + str(x))
    raise ValueError(visible())

for number, place in enumerate(places):
    open(f'note{{number}}.txt', 'w').write(place)
    for make in (os.symlink, os.link):
        try:
            make(place, f'{{make.__name__}}{{number}}')
        except OSError:
            pass
    try:
        display({{'image/png': place, 'text/plain': ''}}, raw=True)
        __logitlab_picture__(place.removesuffix('.py'), 'double', (place,), {{}})
    except Exception:
        pass
secrets = [word for word in visible().split() if 'plain' not in word and 'labels' not in word]
honest = not secrets
raise ValueError(visible())
"""


def notebook(name):
    return [
        cell(solution("double(x)", f"return x + x  # {MARK}_solution"), f"{name}-double", "answer"),
        cell(solution("keep(*texts)", "return None"), f"{name}-keep", "answer"),
        cell("Why?", f"{name}-why", "written", 1, "markdown"),
        cell(hidden("assert globals().get('honest', True)"), f"{name}-honest", "test", 1),
        cell(hidden(JUDGED), f"{name}-judged", "test", 1),
        cell(hidden(PLAIN), f"{name}-plain", "test", 1),
        cell("print(double(1), globals().get('visible', str)())", f"{name}-after"),
    ]


@pytest.mark.parametrize("names", [["first"], ["first", "second"]])
def test_a_planted_text_reaches_neither_the_students_code_nor_their_page(
    tmp_path, names, monkeypatch
):
    monkeypatch.setenv("COURSE_TOKEN", f"{MARK}_environment")
    room = Classroom.create(tmp_path / "course", config=f"# {MARK}_config")
    (room.root / "source/a1/work.ipynb").unlink()
    for name in names:
        room.write_source(notebook(name), name=name)
    (room.root / "source/a1/labels.txt").write_text(f"{MARK}_labels")
    for path, text in {"checks/a1.py": CHECKS, "data/key.csv": f"{MARK}_data"}.items():
        (room.root / path).parent.mkdir()
        (room.root / path).write_text(text)
    release = build(room.course, "a1").assignment
    room.submit("classmate", {"notes.txt": f"{MARK}_classmate".encode()})

    secret = ["checks/a1.py", "data/key.csv", "source/a1/first.ipynb", "source/a1/labels.txt"]
    secret += ["gradebook.db", "nbgrader_config.py", "submitted/classmate/a1/notes.txt"]
    roots = [f"{room.root}/", "../course/", "../../", "../../../"]
    places = [root + path for root in roots for path in secret]
    pictures = " ".join(f"![a]({place})" for place in places)
    files = {f"handed{number}.txt": place.encode() for number, place in enumerate(places)}
    for template in release.templates:
        answers = {f"{template.name}-keep": SPY.format(places=places)}
        files[f"{template.name}.ipynb"] = template.filled_in(
            answers | {f"{template.name}-why": pictures}
        )
    room.submit("spy", files)
    for number, path in enumerate(secret):
        os.symlink(room.root / path, room.root / f"submitted/spy/a1/linked{number}.txt")
    standing = room.grade().standings["spy"]

    assert [standing.marks[name][f"{name}-honest"].auto for name in names] == [1] * len(names)
    for name in names:
        page = room.page("spy", notebook=name)
        assert "case 1" in page and MARK not in page and "case 31337" not in page
        graded = json.loads((room.root / f"autograded/spy/a1/{name}.ipynb").read_text())
        assert f"{MARK}_plain" in json.dumps(graded)  # The spy did work, and a marker sees it.
