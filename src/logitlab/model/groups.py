"""Giving each member of a group the standing of the one who handed its work in."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.model.standing import Standing, Status

_UNCLEAR = "members of the group handed in work that scores differently ({})"


def with_groups(
    standings: dict[str, Standing], groups: Mapping[str, list[str]]
) -> dict[str, Standing]:
    """A member who handed in something of their own keeps the grade for that."""
    own = {
        who: standing
        for who, standing in standings.items()
        if not standing.author and standing.status is not Status.MISSING
    }
    found = dict(standings)
    for who in groups.keys() & standings.keys():
        me, authors = standings[who], [own[other] for other in groups[who] if other in own]
        if who not in own and authors:
            author = min(authors, key=lambda standing: standing.is_final)
            if author.is_final and len({round(each.score or 0, 6) for each in authors}) > 1:
                names = ", ".join(each.student for each in authors)
                author = Standing(author.student, problem=_UNCLEAR.format(names))
            me = replace(author, student=who, name=me.name, is_stand_in=me.is_stand_in)
            me.author = author.student
        people = [standings[other] for other in groups[who] if other in standings]
        others = [s.name or s.student for s in people if s.student != who and not s.is_stand_in]
        found[who] = replace(me, partners=tuple(others))
    return found


def people_of(standings: Mapping[str, Standing]) -> dict[str, Standing]:
    """Without the stand-ins whose names have been revealed."""
    return {who: s for who, s in standings.items() if not (s.is_stand_in and s.partners)}
