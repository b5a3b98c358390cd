"""The public bug reports that each test answers. The links from report to test are model-labelled.

Each line of reports.txt has a file, a test's id without its type of key, and some reports.
"""

from collections import defaultdict
from pathlib import Path

REPORTS = defaultdict(list)
for row in Path(__file__).with_name("reports.txt").read_text("utf-8").splitlines():
    file, id, *reports = row.split()
    REPORTS[f"{file}.json", id] += reports


def reports_on(file, id):
    return REPORTS.get((file, id)) or REPORTS.get((file, id.rpartition("/")[0]), [])
