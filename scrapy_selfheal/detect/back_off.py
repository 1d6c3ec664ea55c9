"""This module has the one rule for false alarms: each doubles what passes before the next check of its kind."""

from __future__ import annotations


def allowance(false_alarms: int) -> int:
    """Returns how many times as much it takes to raise an alarm, after that many were false."""
    return 1 << false_alarms


class BackOff:
    """A back-off lets cases of one kind pass unchecked after a false alarm: none at first, then 1, 3, 7 and so on."""

    def __init__(self, false_alarms: int = 0) -> None:
        self._false_alarms, self._to_pass = false_alarms, 0

    def note_a_false_alarm(self) -> None:
        self._to_pass = allowance(self._false_alarms) - 1
        self._false_alarms += 1

    def lets_one_pass(self) -> bool:
        self._to_pass -= 1
        return self._to_pass >= 0
