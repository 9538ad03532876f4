"""Whatever bytes a student's process sends, the judge survives and awards nothing for them."""

import pickle
import struct

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import scores

from logitlab.wire.values import encode


def framed(message):
    structure, arrays = encode(message)
    return struct.pack("!II", len(structure), len(arrays)) + structure + arrays


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 9)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from(["output_type", "data", "text/plain", "name", "text"]), inner
        )
    ),
    max_leaves=6,
)
forged_outputs = st.sampled_from(
    [
        {"output_type": "execute_result", "data": {"text/plain": "4.0"}},
        {"output_type": "error", "ename": "x", "evalue": "y", "traceback": []},
        {"output_type": "picture", "recipe": [b"", b""], "data": {}},
    ]
)
kinds = st.sampled_from(["return", "raise", "output", "picture", "statement", "callback"])
messages = st.builds(lambda k, rest: [k, *rest], kinds, st.lists(junk | forged_outputs, max_size=3))
frames = messages.map(framed)
damaged = st.builds(
    lambda f, at, new: f[:at] + new + f[at + 1 :], frames, st.integers(0, 30), st.binary(max_size=2)
)
streams = st.lists(frames | damaged | st.binary(max_size=20), min_size=1, max_size=3).map(b"".join)

SEND = """
import os, stat

def send():
    for descriptor in range(3, 128):
        try:
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                os.write(descriptor, {data!r})
        except OSError:
            pass
    {then}

def double(x):
    send()
"""


@settings(max_examples=60)
@given(streams, st.sampled_from(["os._exit(0)", "os._exit(0)", "return"]))
@example(
    framed(["output", {"output_type": "execute_result", "data": {"text/plain": "4"}}]), "return"
)
@example(framed(["raise", ["StopIteration", "StopIteration", "", []], []]), "return")
@example(framed(["raise", ["SystemExit", "SystemExit", "0", []], []]), "return")
@example(struct.pack("!II", 2**32 - 1, 2**32 - 1), "return")
@example(struct.pack("!II", 1000, 0), "__import__('time').sleep(99)")
@example(pickle.dumps(62674), "return")
def test_bytes_from_a_call_earn_nothing_and_cost_only_that_question(judged, data, then):
    earned = scores(judged.answer({"double": SEND.format(data=data, then=then)}))
    assert earned["double-hidden"] == 0
    if then != "return":  # A process that lives on may have its own replies out of step.
        assert earned["mean-hidden"] == 6


@settings(max_examples=25)
@given(streams)
def test_bytes_from_a_cell_earn_nothing(judged, data):
    source = SEND.format(data=data, then="os._exit(0)") + "send()"
    assert scores(judged.answer({"double": source}))["double-hidden"] == 0


@settings(max_examples=25)
@given(streams, st.sampled_from(["os._exit(0)", "return"]))
@example(framed(["return", [0, {"reached_end": True}], []]), "os._exit(0)")
@example(framed(["return", None, []]), "return")
def test_bytes_do_not_pass_a_plain_test_either(small, data, then):
    assert scores(small.answer({"double": SEND.format(data=data, then=then)}))["double-hidden"] == 0
