"""Dates and times as people type them. Whatever could mean two moments is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil import parser

from logitlab.errors import LogitlabError

# Abbreviations that mean one thing everywhere. CST, IST, BST and their like do not.
_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7}
_HOURS |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
_NAMED_ZONE = re.compile(r"\b[A-Z][a-z]+(?:/[A-Z][\w-]+)+")
_SIGNED_UTC = re.compile(r"\b(?:UTC|GMT)\s*(?=[+-]\d)", re.IGNORECASE)
_ISO_DATE = re.compile(r"\b\d{4}[-/.]?\d\d?[-/.]?\d\d?(?!\d)")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b", re.IGNORECASE)
_EXAMPLE = "Write it like 2027-03-14 23:59."


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise LogitlabError(f"{name!r} is not a time zone. Use one like America/Chicago.") from None


def parse_time(
    text: str, course_zone: str, default_zone: str = "", earliest: bool = False
) -> datetime:
    """The moment in UTC, without a zone, as nbgrader stores it. A bare date means its last second.

    With `earliest`, an hour that the clocks repeat is read as its first occurrence.
    """
    named = _NAMED_ZONE.search(text)
    # dateutil reads UTC-4 the POSIX way, as four hours east.
    plain = _SIGNED_UTC.sub("", _NAMED_ZONE.sub("", text)).replace("\u2212", "-").upper()
    plain = re.sub(r"\b(12(:00)?\s*)?NOON\b", "12:00 PM", " ".join(plain.split()))
    if "MIDNIGHT" in plain:
        raise LogitlabError(f"{text!r} could be the start or the end of that day. {_EXAMPLE}")
    local, abbreviation, offset = _parts(text, plain)
    home = zone_named(named[0] if named else course_zone) if named or course_zone else None
    zone: tzinfo | None
    if abbreviation or offset is not None:
        zone = _stated_zone(text, local, abbreviation, offset, home)
    elif zone := zone_named(default_zone) if default_zone and not named else home:
        first, second = (local.replace(tzinfo=zone, fold=fold).utcoffset() for fold in (0, 1))
        if first != second and not earliest:
            raise LogitlabError(
                f"The clocks change around {text!r}, so it happens twice or not at all. "
                "Choose another time, or add an offset such as -0400."
            )
    else:
        raise LogitlabError(
            f"{text!r} has no time zone. Set c.Logitlab.timezone in nbgrader_config.py."
        )
    return local.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None)


def _parts(text: str, plain: str) -> tuple[datetime, str | None, int | None]:
    stated: list[tuple[str | None, int | None]] = [(None, None)]

    def read(default: datetime, dayfirst: bool) -> datetime:
        def note(name: str | None, offset: int | None) -> None:
            stated.append((name, offset))

        return parser.parse(plain, default=default, dayfirst=dayfirst, tzinfos=note)

    try:
        moment = read(datetime(2000, 1, 1), dayfirst=False)
        with_other_defaults = read(datetime(2004, 3, 2, 1), dayfirst=False)
        day_first = read(datetime(2000, 1, 1), dayfirst=not _ISO_DATE.search(plain))
    except (ValueError, OverflowError):
        raise LogitlabError(f"{text!r} cannot be read as a date. {_EXAMPLE}") from None
    if moment.date() != with_other_defaults.date() or str(moment.year) not in plain:
        raise LogitlabError(f"{text!r} needs a day, a month and a four-digit year. {_EXAMPLE}")
    if moment != day_first:
        both = f"{moment.day} {moment:%B} or {day_first.day} {day_first:%B}"
        raise LogitlabError(f"{text!r} could be {both}. {_EXAMPLE}")
    if (day := _WEEKDAY.search(plain)) and day[1] != f"{moment:%a}".upper():
        raise LogitlabError(f"{text!r} names the wrong weekday: that date is a {moment:%A}.")
    if moment.hour != with_other_defaults.hour:
        moment = moment.replace(hour=23, minute=59, second=59)
    return moment.replace(tzinfo=None), *stated[-1]


def _stated_zone(
    text: str, local: datetime, abbreviation: str | None, offset: int | None, home: ZoneInfo | None
) -> tzinfo:
    if offset is not None:
        if abs(offset) > 14 * 3600:
            raise LogitlabError(f"{text!r} has an impossible offset. {_EXAMPLE}")
        return timezone(timedelta(seconds=offset))
    if home:
        for fold in (0, 1):
            if (moment := local.replace(tzinfo=home, fold=fold)).tzname() == abbreviation:
                return timezone(moment.utcoffset() or timedelta())
        seasons = {local.replace(month=month, day=1, tzinfo=home).tzname() for month in (1, 7)}
        if abbreviation in seasons:
            raise LogitlabError(
                f"{text!r} says {abbreviation}, but on that date {home.key} is on "
                f"{moment.tzname()}. Leave the abbreviation out to use the local time."
            )
    if abbreviation not in _HOURS:
        raise LogitlabError(f"{abbreviation} in {text!r} could be several zones. Use an offset.")
    return timezone(timedelta(hours=_HOURS[abbreviation or ""]))


def show_time(moment: datetime, course_zone: str) -> str:
    local = moment.replace(tzinfo=UTC).astimezone(zone_named(course_zone or "UTC"))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"
