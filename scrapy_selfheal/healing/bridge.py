"""The bridge is all that a model, an outside agent or a user's proposer can do with an incident."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from ..detect.diagnosis import Diagnosis
from ..evidence.index import Leaf
from ..evidence.task import PageOrRow
from ..gate.candidate import Candidate
from ..gate.guesses import flaw_of_a_guess
from ..gate.repairs import repair_from
from ..queries.embedded import embedded_data
from ..queries.former import is_struck
from ..queries.page import Document, is_element
from ..queries.query import Chain
from ..queries.recipe import InvalidRecipe, Recipe
from ..search.paths import paths_for
from ..search.sightings import texts_near
from .brief import listed, write_brief
from .heal import Healing
from .journal import Journal
from .outcome import Finding, Suggestion
from .report import where
from .secrets import Secrets, secrets_in_snapshot
from .shown_pages import pages_to_show
from .time_limit import check_speed
from .views import clip, pruned, shorten, surroundings

P = ParamSpec("P")
TOOLS = ("brief", "pages", "view", "find", "try_recipe", "submit", "give_up")
_PLACES_SHOWN = 6
_SPOTS_SHOWN = 8


class BridgeError(ValueError):
    """A call that can't be answered. The message says how to put it right."""


def _tool(method: Callable[Concatenate[Bridge, P], str]) -> Callable[Concatenate[Bridge, P], str]:
    @wraps(method)
    def tool(self: Bridge, /, *args: P.args, **kwargs: P.kwargs) -> str:
        with self.lock:
            self.checkpoint()
            try:
                return self._secrets.hide(method(self, *args, **kwargs))
            except (BridgeError, InvalidRecipe) as error:
                self.note(f"{method.__name__} was refused: {error}")
                raise BridgeError(self._secrets.hide(str(error))) from None

    return tool


class Bridge:
    """A bridge is a view of one snapshot. Nothing here can change the evidence, or approve a repair."""

    def __init__(
        self,
        healing: Healing,
        unexplained: Collection[Chain] = (),
        secrets: Secrets | None = None,
        journal: Journal | None = None,
    ) -> None:
        """`unexplained` are the queries with no evidence that are clearly broken all the same."""
        self.lock = threading.RLock()
        self.checkpoint = healing.checkpoint
        self.journal = journal or Journal()
        self.suggestions = healing.suggestions
        self.proposer = ""
        self._attempts_left = 0
        self._healing = healing
        self._unexplained = unexplained
        self._secrets = secrets_in_snapshot(healing.snapshot, secrets or ())
        self._timed: set[Recipe] = set()
        self._pages = pages_to_show(healing.snapshot, [f.task for f in self.fields.values() if f.task])

    @property
    def fields(self) -> dict[str, Finding]:
        """Those that still need a repair, by name."""
        fields: dict[str, Finding] = {}
        names: list[str] = []
        for finding in self._healing.findings:
            names.append(name := finding.query.name)
            is_open = finding.needs_a_person or (not finding.repair and finding.query.chain in self._unexplained)
            if is_open and finding.task and not finding.query.opaque:
                fields[name if names.count(name) == 1 else f"{name} {names.count(name)}"] = finding
        return fields

    @property
    def is_over(self) -> bool:
        """This tells whether the present proposer's turn has ended."""
        return not self._attempts_left or all(f.query.chain in self.suggestions for f in self.fields.values())

    def hand_to(self, proposer: str, attempts: int) -> None:
        self.proposer, self._attempts_left = proposer, attempts

    def note(self, text: str) -> None:
        self.journal.note(self.proposer, self._secrets.hide(shorten(text, 600)))

    def close(self) -> str:
        """Waits for a call in progress, and gives the last brief."""
        with self.lock:
            self._attempts_left = 0
            return self.brief() if self.fields else ""

    @_tool
    def brief(self) -> str:
        """The broken fields: type, old query, source line, known values, diagnosis and rejected attempts."""
        queries = {query.chain: query for query in self._healing.snapshot.queries}
        places = {name: where(finding.query, queries) for name, finding in self.fields.items()}
        return write_brief(self.fields, places, {document: name for name, document in self._pages.items()})

    @_tool
    def pages(self) -> str:
        """Lists the pages. known-N: a page with known values, as it is now; old-N: the same before the change;
        held-N: a suspect page; recent-N: a page that was healthy."""
        return "\n".join(f"{name} {d.page.url} ({len(d.page.text)} characters)" for name, d in self._pages.items())

    @_tool
    def view(self, page: str, selector: str = "", source: str = "", offset: int = 0) -> str:
        """Shows a page, pruned and in parts. `selector` narrows it: CSS, or JMESPath on JSON.
        `source` shows embedded JSON in place of the markup. `offset` goes on from a cut."""
        document = self._page(page)
        sources = embedded_data(document)
        if source and source not in sources:
            raise BridgeError(f"{page} has no such source; it has {list(sources)}")
        nodes = [sources[source] if source else document.root]
        if selector:
            language = "css" if is_element(nodes[0]) else "jmespath"
            (recipe,) = self._recipes({"language": language, "selector": selector, "source": source, "struck": True})
            nodes = recipe.select(document.root, document)[:50]
        heading = f"Embedded sources: {list(sources)[:20]}\n" * bool(sources and not source and not selector)
        return clip(heading + "\n".join(map(pruned, nodes)), max(0, offset)) or "Nothing matches."

    @_tool
    def find(self, page: str, value: str) -> str:
        """Shows where a text is on a page, also respelled: in markup, attributes and embedded JSON."""
        document = self._page(page)
        lines = []
        places = texts_near(value[:500], PageOrRow(document, document.root, []))
        for (place, read), texts in sorted(places.items(), key=lambda entry: len("".join(entry[1]))):
            if isinstance(place, Leaf):
                path = next(paths_for(place.source, place.path, frozenset(), many=False)).text
                lines.append(f"source {place.source!r}, jmespath {path}: {listed(texts)}")
            elif not any(place is inner.getparent() for inner, _ in places if not isinstance(inner, Leaf)):
                struck = ", struck through" * is_struck(place)
                lines.append(f"{read} of <{place.tag}>{struck}: {listed(texts)}\n  in {surroundings(place, 450)}")
            if len(lines) == _PLACES_SHOWN:
                break
        return clip("\n".join(lines)) or "It is not on this page."

    @_tool
    def try_recipe(self, field: str, recipe: dict[str, Any]) -> str:
        """Shows what a recipe gives on each page, beside the known values. It uses up no attempt.
        Example: {"language": "css", "selector": "b.cost", "read": "text", "transforms": [["wrap", "€", ""]]}"""
        task, (tried,) = self._field(field).task, self._recipes(recipe)
        assert task
        names = {document: name for name, document in self._pages.items()}

        def found(spot: PageOrRow) -> str:
            values = task.values(tried, spot)
            return f"{len(values)} rows: {listed(values, 2)}" if task.query.is_rows else listed(values)

        visible = task.for_proposer()
        lines = [
            f"{names[e.document]}: {found(e)}; known: {f'{len(e.rows)} rows' if e.rows else listed(e.known)}"
            for e in visible.examples
            if e.document in names
        ][:_SPOTS_SHOWN]
        lines += [f"{names[s.document]}: {found(s)}" for s in visible.held if s.document in names][:_SPOTS_SHOWN]
        return clip("\n".join(lines))

    @_tool
    def submit(self, recipes: dict[str, dict[str, Any]]) -> str:
        """Sends a recipe for each broken field, by the field's name, to the gate. Attempts are few."""
        if not self._attempts_left:
            raise BridgeError("no attempt is left")
        if not isinstance(recipes, dict) or not recipes:
            raise BridgeError("`recipes` maps each field's name to its recipe")
        findings = {name: self._field(name) for name in recipes}
        offered = dict(zip(findings, self._recipes(*recipes.values()), strict=True))
        self._attempts_left -= 1
        reasons = self._healing.offer({findings[n].query.chain: r for n, r in offered.items()}, self.proposer)
        verdicts = {name: self._verdict(findings[name], recipe, reasons) for name, recipe in offered.items()}
        for name, recipe in offered.items():
            self.note(f"{name}: {recipe} is {verdicts[name]}")
        verdicts |= {name: "still broken, with no recipe; see the brief" for name in self.fields if name not in recipes}
        left = [f for f in self.fields.values() if f.query.chain not in self.suggestions]
        summary = (
            "Rejected" if left and reasons else "Incomplete" if left else "Undecided" if self.fields else "Approved"
        )
        lines = [f"{summary}." + f" Attempts left: {self._attempts_left}." * bool(left)]
        return "\n".join(lines + [f"{name}: {verdict}" for name, verdict in verdicts.items()])

    @_tool
    def give_up(self, reason: str) -> str:
        """Ends the attempt and hands the incident to a person. Right whenever the values are not on the page."""
        self._attempts_left = 0
        self.note(f"gave up: {reason}")
        return "A person will be told."

    def _verdict(self, finding: Finding, recipe: Recipe, reasons: dict[Chain, str]) -> str:
        assert finding.task
        chain = finding.query.chain
        if chain not in reasons:
            return "approved"
        if finding.diagnosis is not Diagnosis.LAYOUT or finding.task.is_a_guess:  # so only its looks can be judged
            if flaw := flaw_of_a_guess(candidate := Candidate(finding.task, recipe)):
                return f"rejected: {reasons[chain]}, and {flaw}"
            self.suggestions[chain] = Suggestion(repair_from(candidate), "no known value proves it", self.proposer)
            self._healing.examine()
        if (suggestion := self.suggestions.get(chain)) and suggestion.repair.recipe == recipe:
            return f"undecided: {suggestion.reason}, so it is stored for a person to approve"
        return f"rejected: {reasons[chain]}"

    def _page(self, name: str) -> Document:
        if name not in self._pages:
            raise BridgeError(f"no page is called {name!r}; there are {', '.join(self._pages)}")
        return self._pages[name]

    def _field(self, name: str) -> Finding:
        if name not in self.fields:
            raise BridgeError(f"no broken field is called {name!r}; there are {list(self.fields)}")
        return self.fields[name]

    def _recipes(self, *data: dict[str, Any]) -> list[Recipe]:
        recipes = [Recipe.from_data(entry) for entry in data]
        if untimed := [recipe for recipe in recipes if recipe not in self._timed]:
            check_speed(untimed, self._healing.snapshot.pages, self.checkpoint)
            self._timed.update(untimed)
        return recipes
