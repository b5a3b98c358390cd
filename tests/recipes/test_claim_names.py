"""docs/claims.md lists the names that a claim's columns and fields may have."""

import re

from sshart.claims import vocabulary
from tests.support.reader import sections


def listed(row):
    table = sections("docs/claims.md")["Names of columns and fields"]
    names = re.findall(r"`(\w+)`", re.search(rf"^\| {row} \|.*", table, re.M)[0])
    return {name.replace("_", "") for name in names}


def test_the_page_has_each_name_and_no_other():
    assert listed("The host") == vocabulary._HOST_FIELDS
    assert listed("The port") == vocabulary._PORT_FIELDS
    assert listed("A key") == vocabulary._KEY_WORDS
