"""Who is who: one lasting student id for each person, however a download refers to them.

A student is known by keys such as `email a@example.org`. Students who share a key that holds for
one assignment, such as `team:ps1 Red`, share their work on it. Work that is a team's, or
anonymous, belongs to a *placeholder*, who has only such keys, and so stays put when people move.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from logitlab.errors import LogitlabError
from logitlab.lms.roster import (
    Person,
    is_for_one_assignment,
    kind_of,
    letters,
    name_forms,
    plain_id,
)
from logitlab.lms.table import Table


class Unmatched(Exception):
    """Work that cannot be credited to anyone with certainty. The message says why."""


@dataclass
class Student:
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    keys: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def is_placeholder(self) -> bool:
        return bool(self.keys) and not self.name and all(map(is_for_one_assignment, self.keys))

    @property
    def is_team(self) -> bool:
        """Whether this is a placeholder for a team's work, which never gets a grade itself."""
        return any(key.startswith("work:") for key in self.keys)

    def values(self, kind: str) -> list[str]:
        return [key.partition(" ")[2] for key in self.keys if kind_of(key) == kind]

    def is_called(self, name: str) -> bool:
        """Whether this is the student's name, with or without a user name in front of it."""
        theirs, mine = name.split(), self.name.split()
        forms = name_forms(self.first_name, self.last_name)
        is_longer = len(theirs) > 2 and letters("".join(theirs[1:])) in forms
        is_shorter = len(mine) > 2 and letters("".join(mine[1:])) == letters(name)
        return letters(name) in forms or is_longer or is_shorter


def scoped(kind: str, assignment: str) -> str:
    """The kind of key that holds for this assignment only."""
    return f"{kind}:{assignment.replace(' ', '%20')}"


class Directory:
    def __init__(self, students: dict[str, Student], assignment: str) -> None:
        self.students, self.assignment = students, assignment
        self.enrolled: dict[str, Person] | None = None
        """The people of a roster. Once there is one, nobody outside it is added."""
        self._enrolled_kinds: set[str] = set()
        self._taken = {who.casefold() for who in students}
        self._by_key: defaultdict[str, set[str]] = defaultdict(set)
        self._by_name: defaultdict[str, set[str]] = defaultdict(set)
        for who in students:
            self.remember(who, set())

    def kind(self, name: str) -> str:
        return scoped(name, self.assignment)

    def takes_part(self, placeholder: Student) -> bool:
        """Whether a placeholder belongs to this assignment."""
        return all(kind_of(key).endswith(self.kind("")) for key in placeholder.keys)

    def team(self, name: str, keys: set[str], known: str | None = None) -> str:
        """Find or add the placeholder for a team's work, and replace its keys with these."""
        own = f"{self.kind('work')} {name}"
        who = known or next(iter(self.with_key(own)), None) or self._add(f"team-{name}".lower(), "")
        for kind in {kind_of(key) for key in self.students[who].keys} - {self.kind("group")}:
            self.forget(who, kind)
        self.remember(who, {own, *keys})
        return who

    def with_key(self, key: str) -> list[str]:
        return sorted(self._by_key.get(key, ()))

    def groups(self) -> dict[str, list[str]]:
        """Map each student who shares this assignment with others to all who share it."""
        found: dict[str, set[str]] = {}
        for key, owners in self._by_key.items():
            if len(owners) > 1 and kind_of(key).endswith(self.kind("")):
                merged = owners.union(*(found.get(who, ()) for who in owners))
                found |= dict.fromkeys(merged, merged)
        return {who: sorted(members) for who, members in found.items()}

    def find(self, person: Person) -> str | None:
        """Return the id of the student whom this row of a roster describes, if they are known."""
        keys = person.keys()
        owners = {who for key in keys for who in self._by_key.get(key, ())}
        placeholders = {who for who in owners if self.students[who].is_placeholder}
        found = sorted((placeholders or owners) if person.is_anonymous else owners - placeholders)
        if len(found) > 1:
            raise Unmatched(f"its ids belong to both {' and '.join(found)}")
        for who in found:
            student = self.students[who]
            if student.values(kind_of(person.number)) and person.number not in student.keys:
                raise Unmatched(
                    f"{who} had another number in the LMS before; is this file from another course "
                    "or assignment?"
                )
            # Teams are numbered as people are, so such a number alone proves nothing.
            is_weak = all(map(is_for_one_assignment, keys.intersection(student.keys)))
            if is_weak and person.name and student.name and not student.is_called(person.name):
                raise Unmatched(
                    f"its number is that of {who}, who has another name. If this is team work, "
                    "import it with the worksheet as --roster"
                )
        return found[0] if found else None

    def enrol(self, table: Table, people: list[Person]) -> None:
        namesakes = Counter(letters(person.name) for person in people)
        numbers = {person.number for person in people if is_for_one_assignment(person.number)}
        kinds = set(map(kind_of, numbers))
        earlier = {key for key, owners in self._by_key.items() if owners and kind_of(key) in kinds}
        self._unmask_teams(people)
        if earlier and not earlier & numbers and not any(person.team for person in people):
            raise LogitlabError(
                f"{table.path} has none of the numbers that {self.assignment} had before. Is it "
                "from another course or assignment?"
            )
        self.enrolled = {}
        self._enrolled_kinds = {kind_of(person.number) for person in people}
        for person in people:
            line = f"{table.path}, line {person.row.line if person.row else 0}"
            try:
                who = self.find(person)
            except Unmatched as problem:
                raise LogitlabError(f"{line}: {problem}") from None
            if who is None and namesakes[letters(person.name)] == 1:
                who = self._known_only_by_name(person)
            who = self.learn(who, person)
            if who in self.enrolled:
                raise LogitlabError(f"{line} and an earlier line are both {who}.")
            self.enrolled[who] = person
            if person.team:
                self.forget(who, self.kind("team"))
                self.remember(who, {f"{self.kind('team')} {person.team}"})

    def _unmask_teams(self, people: list[Person]) -> None:
        """A download that came without a roster may have passed a team off as a student."""
        real = {(person.number, letters(person.name)) for person in people}
        for team in {person.team for person in people} - {""}:
            for who in list(self._by_name.get(letters(team), ())):
                student = self.students[who]
                is_real = any((key, letters(team)) in real for key in student.keys)
                if not is_real and self.takes_part(student):
                    for form in name_forms(student.first_name, student.last_name):
                        self._by_name[form].discard(who)
                    student.first_name = student.last_name = ""
                    self.team(team, {f"{self.kind('team')} {team}"}, who)

    def _known_only_by_name(self, person: Person) -> str | None:
        """Match by name a student who came from a download or a roster that gave no ids."""
        same = self._by_name.get(letters(person.name), set())
        if len(same) != 1:
            return None
        (who,) = same
        student = self.students[who]
        is_new_here = not student.values(kind_of(person.number))
        is_nameless = not (student.values("id") or student.values("email"))
        return who if is_new_here and (is_nameless or not (person.ids or person.email)) else None

    def identify(self, person: Person, namesakes: int) -> str:
        """Find or add a download's student. `namesakes` counts those in it who have this name."""
        return self.admit(self.find(person) or self._by_name_alone(person, namesakes), person)

    def admit(self, who: str | None, person: Person) -> str:
        is_listed = self.enrolled is None or who in self.enrolled
        if person.is_anonymous:
            is_listed |= who is not None or kind_of(person.number) not in self._enrolled_kinds
        if not is_listed:
            raise Unmatched("nobody in the roster has this id or name")
        if who is None:
            return self.learn(None, person)
        self.remember(who, {person.number} - {""})
        return who

    def _by_name_alone(self, person: Person, namesakes: int) -> str | None:
        same = self._by_name.get(letters(person.name), set())
        same = same if self.enrolled is None else same & self.enrolled.keys()
        free = [who for who in same if not self.students[who].values(kind_of(person.number))]
        if not free:
            return None
        if len(same) == namesakes == 1:
            return free[0]
        by_id = self.with_key(f"id {person.number.partition(' ')[2]}")
        if by_id and by_id[0] in free and not is_for_one_assignment(person.number):
            return by_id[0]
        raise Unmatched("several students have this name; pass the LMS's own file as --roster")

    def meant_by(self, typed: str) -> str:
        """Return the one student who has the id or address that was typed, or else the text."""
        keys = (key for key in self._by_key if not is_for_one_assignment(key))
        matching = (key for key in keys if key.partition(" ")[2] == plain_id(typed))
        owners = {who for key in matching for who in self._by_key[key]}
        return owners.pop() if len(owners) == 1 and typed not in self.students else typed

    def by_label(self, label: str) -> str | None:
        """Find the student with this id, address or name. With a roster, one word may match."""

        def owners(values: list[str]) -> set[str]:
            keys = [f"{kind} {plain_id(value)}" for value in values for kind in ("id", "email")]
            return {who for key in keys for who in self.with_key(key)}

        found = owners([label]) or self._by_name.get(letters(label), set())
        found = found or {label} & self.students.keys()
        if not found and self.enrolled is not None:  # A short number in a name is a version.
            words = re.split(r"[\s_]+|-(?=\d+$)", label)
            found = owners([word for word in words if len(word) > 3 or not word.isdigit()])
        if len(found) > 1:
            raise Unmatched(f"it could belong to {' or '.join(sorted(found))}")
        return next(iter(found), None)

    def learn(self, who: str | None, person: Person) -> str:
        """Record a person's details under this student id, or under a new one if it is None."""
        if who is None:
            number = person.number.partition(" ")[2]
            is_lasting = person.number and not is_for_one_assignment(person.number)
            described = f"{person.name}-{number}" if is_lasting else person.name
            names = *person.ids, person.email, described.lower()
            unnamed = f"participant-{number}" if number.isdigit() else number
            who = self._add(next(filter(None, names), unnamed), number)
        student = self.students[who]
        if person.name:
            student.first_name, student.last_name = person.first_name, person.last_name
        student.email = person.email or student.email
        self.remember(who, person.keys())
        return who

    def _add(self, preferred: str, number: str) -> str:
        """Add a student, under an id that is safe as a folder name and in nbgrader's patterns."""
        base = re.sub(r"[^\w.@-]+", "-", preferred).strip(".-")[:60] or "student"
        numbered = f"{base}-{number}" if number.isdigit() else base.rstrip("-")
        options = base, numbered, f"{base}-{len(self.students)}"
        who = next(option for option in options if option.casefold() not in self._taken)
        self.students[who] = Student()
        self._taken.add(who.casefold())
        return who

    def remember(self, who: str, keys: set[str]) -> None:
        student = self.students[who]
        student.keys = sorted({*student.keys, *keys})
        for key in student.keys:
            self._by_key[key].add(who)
        for form in name_forms(student.first_name, student.last_name) - {""}:
            self._by_name[form].add(who)

    def forget(self, who: str, kind: str) -> None:
        student = self.students[who]
        for key in [key for key in student.keys if kind_of(key) == kind]:
            student.keys.remove(key)
            self._by_key[key].discard(who)
