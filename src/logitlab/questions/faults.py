"""The ways in which a result can be wrong."""

import enum


class Fault(enum.StrEnum):
    """The kinds of wrong result, in the order in which they are looked for."""

    RAISED = "raised"
    TYPE = "type"
    SHAPE = "shape"
    VALUES = "values"


class Mismatch(Exception):
    """How a result differs from the expected one: "type", "shape" or "values".

    `detail` is a sentence for the student. It is shown only for an example or a variable.
    """

    def __init__(self, fault: Fault | str, detail: str = "") -> None:
        self.fault, self.detail = Fault(fault), detail
