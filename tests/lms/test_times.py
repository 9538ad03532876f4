from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from logitlab.errors import LogitlabError
from logitlab.lms.times import parse_time

NEW_YORK = "America/New_York"


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2027-04-01 23:59 EDT", "2027-04-02 03:59"),
        ("2027-04-01 23:59 -0400", "2027-04-02 03:59"),
        ("2027-04-01 23:59 UTC-4", "2027-04-02 03:59"),
        ("2027-04-01T23:59Z", "2027-04-01 23:59"),
        ("April 1, 2027 11:59 PM", "2027-04-02 03:59"),
        ("1 apr 2027 11:59pm", "2027-04-02 03:59"),
        ("2027-04-01 noon", "2027-04-01 16:00"),
        ("2027-04-01", "2027-04-02 03:59:59"),
        ("13/04/2027 17:00", "2027-04-13 21:00"),
        ("Monday, 5 October 2026, 9:41 PM", "2026-10-06 01:41"),
        ("2027-03-13 23:59", "2027-03-14 04:59"),
        ("2027-03-14 23:59", "2027-03-15 03:59"),
        ("2027-11-07 01:30 EST", "2027-11-07 06:30"),
        ("2027-04-01 09:00 Europe/Berlin", "2027-04-01 07:00"),
    ],
)
def test_read_rightly(text, utc):
    assert parse_time(text, NEW_YORK) == datetime.fromisoformat(utc)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027 17:00", "4 March or 3 April"),
        ("2027-03-14 02:30", "clocks change"),
        ("2027-11-07 01:30", "clocks change"),
        ("2027-01-10 23:59 EDT", "is on EST"),
        ("2027-04-01 23:59 IST", "several zones"),
        ("2027-04-01 midnight", "start or the end"),
        ("April 1 23:59", "four-digit year"),
        ("Friday 1 April 2027", "is a Thursday"),
        ("soon", "cannot be read"),
    ],
)
def test_refused_with_the_cause(text, cause):
    with pytest.raises(LogitlabError, match=cause):
        parse_time(text, NEW_YORK)


@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2036, 1, 1)),
    st.sampled_from([NEW_YORK, "Europe/London", "Australia/Sydney", "Asia/Kolkata"]),
    st.sampled_from(
        ["%Y-%m-%d %H:%M %z", "%d %B %Y %I:%M %p %Z", "%b %d, %Y %H:%M", "%m/%d/%Y %H:%M"]
    ),
)
def test_a_time_is_never_misread(moment, zone, form):
    moment = moment.replace(second=0, microsecond=0)
    text = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).strftime(form)
    try:
        assert parse_time(text, zone) == moment
    except LogitlabError as error:
        assert "could be" in str(error) or "clocks change" in str(error)
