"""Giving each member of a group the standing of the one who handed its work in."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.model.standing import Standing, Status

_UNCLEAR = "the group has work that scores differently ({}), and it is not clear which counts"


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
            own_self = me.is_stand_in, me.is_team
            me = replace(author, student=who, name=me.name, author=author.student)
            me.is_stand_in, me.is_team = own_self
        people = [standings[other] for other in groups[who] if other in standings and other != who]
        others = [s.name or s.student for s in people if not (s.is_stand_in or s.is_team)]
        found[who] = replace(me, partners=tuple(others))
    return found


def people_of(standings: Mapping[str, Standing]) -> dict[str, Standing]:
    """Without teams, and the stand-ins whose names have been revealed."""
    return {
        who: s for who, s in standings.items() if not (s.is_team or (s.is_stand_in and s.partners))
    }


def has_anonymous_work(standings: Mapping[str, Standing]) -> bool:
    return any(s.is_stand_in and s.status is not Status.MISSING for s in standings.values())
