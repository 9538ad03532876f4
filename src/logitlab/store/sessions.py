"""Keeping nbgrader's own sessions from showing rows as they were before we wrote."""

import sqlalchemy as sql
from nbgrader import api
from sqlalchemy.orm import ORMExecuteState, Session

_MARKED = (api.SubmittedNotebook, api.Grade, api.Comment)


def keep_sessions_fresh() -> None:
    """The formgrader has one session for its whole life, which remembers every row it has read."""
    if not sql.event.contains(Session, "do_orm_execute", _read_afresh):
        sql.event.listen(Session, "do_orm_execute", _read_afresh)


def _read_afresh(state: ORMExecuteState) -> None:
    is_query = state.is_select and not (state.is_column_load or state.is_relationship_load)
    if is_query and state.bind_mapper and state.bind_mapper.class_ in _MARKED:
        state.session.flush()
        state.session.expire_all()
