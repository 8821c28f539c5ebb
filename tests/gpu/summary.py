"""Prints pytest's JUnit reports as one short table. Exits with 1 if a test failed, and 77 if none ran."""

import collections
import sys
from xml.etree import ElementTree

RESULTS = ("passed", "failed", "skipped")


def result_of(case):
    """The result, and the first line of its reason."""
    for tag, result in (("failure", "failed"), ("error", "failed"), ("skipped", "skipped")):
        element = case.find(tag)
        if element is not None:
            return result, element.get("message", "").partition("\n")[0]
    return "passed", ""


def main(paths):
    groups = collections.defaultdict(collections.Counter)
    notes = collections.Counter()
    for case in (case for path in paths for case in ElementTree.parse(path).iter("testcase")):
        result, reason = result_of(case)
        group = groups[case.get("classname").rpartition(".")[2].removeprefix("test_") or "collection"]
        group[result] += 1
        group["seconds"] = max(group["seconds"], float(case.get("time", 0)))
        if result == "failed":
            notes[f"FAILED {case.get('name')}: {reason}"[:150]] += 1
        elif result == "skipped":
            notes[f"skipped: {reason}"] += 1
        for figures in case.iterfind("properties/property[@name='figures']"):
            print(f"\n{figures.get('value').rstrip()}")

    print(f"\n{'GPU tests':<20}" + "".join(f"{result:>9}" for result in RESULTS) + f"{'longest':>10}")
    for name, group in sorted(groups.items()):
        print(f"{name:<20}" + "".join(f"{group[r]:>9}" for r in RESULTS) + f"{group['seconds']:>8.0f} s")
    for note, count in sorted(notes.items()):
        print(note if count == 1 else f"{note} ({count} tests)")

    total = sum(groups.values(), collections.Counter())
    return 1 if total["failed"] else 0 if total["passed"] else 77


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
