"""Picks what tests ask about out of a command's JSON report."""


def ports_of(report):
    return {port["name"]: port for port in report["regions"][0]["ports"]}


def warnings_of(report):
    return " ".join(note["text"] for note in report["regions"][0]["notes"] if note["warning"])
