"""Giving each member of a group the standing of the one who handed its work in."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.model.standing import Standing, Status

_UNCLEAR = "the group has work that scores differently ({}), and it is not clear which counts"


def with_groups(
    standings: dict[str, Standing], groups: Mapping[str, list[str]]
) -> dict[str, Standing]:
    """Fill in each member's standing. One who handed in work of their own keeps that grade."""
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
            shared = replace(author, student=who, name=me.name, author=author.student)
            me = replace(shared, is_placeholder=me.is_placeholder, is_team=me.is_team)
        people = [standings[other] for other in groups[who] if other in standings and other != who]
        others = [s.name or s.student for s in people if not (s.is_placeholder or s.is_team)]
        found[who] = replace(me, partners=tuple(others))
    return found


def people_of(standings: Mapping[str, Standing]) -> dict[str, Standing]:
    """Leave out teams, and the placeholders of anonymous authors whose names are now known."""
    revealed = {who for who, s in standings.items() if s.is_placeholder and s.partners}
    return {who: s for who, s in standings.items() if not s.is_team and who not in revealed}


def has_anonymous_work(standings: Mapping[str, Standing]) -> bool:
    return any(s.is_placeholder and s.status is not Status.MISSING for s in standings.values())
