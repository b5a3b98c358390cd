"""Without the extra `fast`, base64 is accepted and rejected just as with it."""

import runpy
import sys
from itertools import product

import pybase64
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sshart.fast_base64


@pytest.fixture(scope="module")
def plain():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pybase64", None)
        return runpy.run_path(sshart.fast_base64.__file__)


def decoded(decode, text):
    try:
        return decode(text, validate=True)
    except ValueError:
        return None


def test_pybase64_is_chosen_only_where_it_is_installed(plain):
    assert sshart.fast_base64.b64decode is pybase64.b64decode
    assert plain["b64decode"] is not pybase64.b64decode


def test_every_short_arrangement_of_data_padding_and_junk(plain):
    texts = ["".join(letters) for size in range(10) for letters in product("B=\n", repeat=size)]
    texts += [f"AA{chr(code)}A" for code in (*range(300), 0xDC80)]
    ours = [decoded(plain["b64decode"], text) for text in texts]
    assert ours == [decoded(pybase64.b64decode, text) for text in texts]


@given(st.binary(max_size=200), st.integers(0, 270), st.integers(0, 4), st.text("A/=-_ \r\0é"))
def test_long_text_whole_and_damaged(plain, data, place, cut, inserted):
    text = plain["b64encode_as_string"](data)
    assert text == pybase64.b64encode_as_string(data)
    assert decoded(plain["b64decode"], text) == data
    damaged = text[:place] + inserted + text[place + cut :]
    assert decoded(plain["b64decode"], damaged) == decoded(pybase64.b64decode, damaged)
