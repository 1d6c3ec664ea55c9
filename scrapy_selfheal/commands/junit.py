"""This module writes the verdicts of `check` as JUnit XML, with a suite for each spider and a case for each verdict."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ..offline.processes import CheckReport

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def write_junit(path: Path, reports: list[CheckReport]) -> None:
    root = Element("testsuites", name="scrapy selfheal check")
    for report in reports:
        suite = SubElement(root, "testsuite", name=_printable(report["spider"]), time=str(report.get("seconds", 0)))
        for verdict in report.get("verdicts", ()):
            kind = "failure" if verdict["details"] else "skipped" if verdict["doubts"] else ""
            _add_case(suite, verdict["name"], kind, verdict["details"] + verdict["doubts"])
        if report["result"] in ("unknown", "skipped"):
            reason = report.get("error", "Too little was seen to tell whether the spider works.")
            _add_case(suite, "could be judged", "error" if report["result"] == "unknown" else "skipped", [reason])
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTS.items()}
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add_case(suite: Element, name: str, kind: str, lines: list[str]) -> None:
    case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    if kind:
        SubElement(case, kind, message=_printable(lines[0])).text = "\n".join(map(_printable, lines))


def _printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
