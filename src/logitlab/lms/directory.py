"""Who is who: one lasting student id for each person, however a download refers to them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from logitlab.errors import LogitlabError
from logitlab.lms.downloads import Download, Parcel, System
from logitlab.lms.roster import Person, Roster, letters, name_forms, plain_id


class Unmatched(Exception):
    """Work that cannot be credited to anyone with certainty. The message says why."""


@dataclass
class Student:
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    keys: list[str] = field(default_factory=list)

    def has(self, kind: str) -> set[str]:
        return {key for key in self.keys if key.startswith(f"{kind} ")}


class Directory:
    def __init__(self, students: dict[str, Student], assignment: str) -> None:
        self.students, self._assignment = students, assignment
        self._moodle = f"moodle:{assignment}"
        self._by_key = {key: who for who, student in students.items() for key in student.keys}
        self._taken = {who.casefold() for who in students}
        self._by_name: defaultdict[str, set[str]] = defaultdict(set)
        for who in students:
            self._index_name(who)

    def canvas_names(self) -> dict[str, set[str]]:
        return {
            key.partition(" ")[2]: name_forms(student.first_name, student.last_name)
            for student in self.students.values()
            for key in student.has("canvas")
        }

    def find(self, person: Person) -> str | None:
        """The student that a row of a roster is, if they are known."""
        keys = person.keys(self._assignment)
        found = sorted({self._by_key[key] for key in keys if key in self._by_key})
        if len(found) > 1:
            raise Unmatched(f"its ids belong to both {' and '.join(found)}")
        for who in found:
            for kind in ("canvas", self._moodle):
                theirs = self.students[who].has(kind)
                if theirs and not theirs & keys and any(k.startswith(f"{kind} ") for k in keys):
                    site = "Canvas id" if kind == "canvas" else "Moodle participant number"
                    raise Unmatched(
                        f"{who} had another {site} before; is this file from another course or "
                        "assignment?"
                    )
        return found[0] if found else None

    def enrol(self, roster: Roster) -> dict[str, Person]:
        """Add a roster's people, and return them by student id."""
        namesakes: defaultdict[str, int] = defaultdict(int)
        for person in roster.people:
            namesakes[letters(person.name)] += 1
        enrolled = {}
        for person in roster.people:
            line = f"{roster.table.path}, line {person.row.line if person.row else 0}"
            try:
                who = self.find(person)
            except Unmatched as problem:
                raise LogitlabError(f"{line}: {problem}") from None
            if who is None and namesakes[letters(person.name)] == 1:
                who = self._known_only_by_name(person)
            who = self._learn(who, person)
            if who in enrolled:
                raise LogitlabError(f"{line} and an earlier line are both {who}.")
            enrolled[who] = person
        return enrolled

    def _known_only_by_name(self, person: Person) -> str | None:
        """Someone met in a download that had no roster, or in a roster that had no ids."""
        same = self._by_name.get(letters(person.name), set())
        if len(same) != 1:
            return None
        student = self.students[who := next(iter(same))]
        is_new_here = not (person.participant and student.has(self._moodle))
        is_new_here &= not (person.canvas_id and student.has("canvas"))
        is_nameless = not (student.has("id") or student.has("email"))
        return who if is_new_here and (is_nameless or not (person.ids or person.email)) else None

    def credit(self, download: Download, parcel: Parcel, roster: dict[str, Person] | None) -> str:
        """The student whose parcel this is. With a `roster`, nobody outside it is added."""
        first, _, last = parcel.label.rpartition(" ")
        person = Person(first, last)
        if download.system is System.PLAIN:
            who = self._by_label(parcel.label, roster)
            person = Person(ids=[parcel.label])
        elif parcel.number.startswith("anon-"):
            key = f"anonymous:{self._assignment} {parcel.number}"
            return self._by_key.get(key) or self._add(parcel.number, {key})
        else:
            is_canvas = download.system is System.CANVAS
            setattr(person, "canvas_id" if is_canvas else "participant", parcel.number)
            who = self.find(person)
            if who and not is_canvas:
                self.require_same_name(who, parcel.label)
            who = who or self._by_name_alone(download, parcel, person, roster)
        if roster is not None and who not in roster:
            raise Unmatched("nobody in the roster has this id or name")
        if who is None:
            return self._learn(None, person)
        self._remember(
            who, person.keys(self._assignment) if download.system is not System.PLAIN else set()
        )
        return who

    def require_same_name(self, who: str, label: str) -> None:
        """Moodle numbers teams as it numbers people, so a number alone proves nothing."""
        student = self.students[who]
        forms = name_forms(student.first_name, student.last_name)
        is_blind = letters(label).startswith("participant") or any(
            form.startswith("participant") for form in forms
        )
        if not (is_blind or any(f in letters(label) or letters(label) in f for f in forms)):
            raise Unmatched(f"its number is that of {who}, who has another name")

    def _by_name_alone(
        self, download: Download, parcel: Parcel, person: Person, roster: dict[str, Person] | None
    ) -> str | None:
        kind = "canvas" if person.canvas_id else self._moodle
        name = letters(parcel.label)
        same = [who for who in self._by_name.get(name, ()) if roster is None or who in roster]
        free = [who for who in same if not self.students[who].has(kind)]
        if not free:
            return None
        twins = sum(letters(other.label) == name for other in download.parcels.values())
        if len(same) == twins == 1:
            return free[0]
        by_id = self._by_key.get(f"id {plain_id(parcel.number)}")
        if by_id in free and person.canvas_id:
            return by_id
        raise Unmatched("several students have this name; pass the LMS's own file as --roster")

    def _by_label(self, label: str, roster: dict[str, Person] | None) -> str | None:
        def owners(values: list[str]) -> set[str]:
            keys = [f"{kind} {plain_id(value)}" for value in values for kind in ("id", "email")]
            return {self._by_key[key] for key in keys if key in self._by_key}

        found = owners([label]) or self._by_name.get(letters(label), set())
        if not found and roster is not None:  # A short number in a name is a version, not an id.
            words = re.split(r"[\s_]+|-(?=\d+$)", label)
            found = owners([word for word in words if len(word) > 3 or not word.isdigit()])
        if len(found) > 1:
            raise Unmatched(f"it could belong to {' or '.join(sorted(found))}")
        return next(iter(found), None)

    def _learn(self, who: str | None, person: Person) -> str:
        keys = person.keys(self._assignment)
        if who is None:
            number = person.canvas_id or person.participant
            described = f"{person.name}-{number}" if person.canvas_id else person.name
            preferred = next(filter(None, (*person.ids, person.email, described.lower())), number)
            who = self._add(preferred, keys, number)
        self._remember(who, keys)
        student = self.students[who]
        if person.name and not letters(person.name).startswith("participant"):
            student.first_name, student.last_name = person.first_name, person.last_name
        student.email = person.email or student.email
        self._index_name(who)
        return who

    def _add(self, preferred: str, keys: set[str], number: str = "") -> str:
        """A new id that is safe as a folder name and in nbgrader's patterns."""
        base = re.sub(r"[^\w.@-]+", "-", preferred).strip(".-")[:60] or "student"
        options = (base, f"{base}-{number}".rstrip("-"), f"{base}-{len(self.students)}")
        who = next(option for option in options if option.casefold() not in self._taken)
        self.students[who] = Student()
        self._taken.add(who.casefold())
        self._remember(who, keys)
        return who

    def _remember(self, who: str, keys: set[str]) -> None:
        self.students[who].keys = sorted({*self.students[who].keys, *keys})
        self._by_key |= dict.fromkeys(keys, who)

    def _index_name(self, who: str) -> None:
        student = self.students[who]
        for form in name_forms(student.first_name, student.last_name) - {""}:
            self._by_name[form].add(who)
