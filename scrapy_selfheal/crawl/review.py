"""What only many pages can show: fields that lapse, error statuses, failed probations and a run that is too small."""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect.census import Census, Summary, shortfall
from ..detect.diagnosis import Diagnosis
from ..detect.fills import ITEMS
from ..detect.statuses import MISSING, REFUSALS
from ..detect.suspicion import Sign
from ..detect.watch import Watch
from ..healing.outcome import Finding
from ..healing.report import FieldReport
from ..healing.views import counted
from ..store import incidents as stored_incidents
from ..store import runs
from .incident import Concern
from .incidents import Incidents
from .memory import Memory
from .rules import validation_errors
from .settings import Options, shares_its_queue

logger = logging.getLogger("scrapy_selfheal")

_UNDECIDED_RUN = 20  # misses in a row that need a person even with no evidence to ask
_FEWEST_INVALID = 5
_NARROWING = ("DEPTH_LIMIT", "SCHEDULER", "DUPEFILTER_CLASS", "HTTPCACHE_IGNORE_MISSING")
_PARTIAL = ("JOBDIR", "DELTAFETCH_ENABLED", "CRAWL_ONCE_ENABLED", "SCHEDULER_PERSIST")


class Review:
    def __init__(self, crawler: Crawler, options: Options, memory: Memory, incidents: Incidents) -> None:
        self._crawler = crawler
        self._options = options
        self._memory = memory
        self._incidents = incidents
        self.like: dict[Watch, Request] = {}  # a request of each, whose headers and meta a refetch borrows
        self.census = Census(options.identity_field)
        self._began = time.time()
        self._scope = ""
        self._earlier: list[Summary] = []
        self._invalid: Counter[str] = Counter()
        self._is_complete = False
        rules = {name: expected.coverage for name, expected in memory.expectations.items()}
        self._coverage = rules | dict.fromkeys(options.required_fields, 1.0)

    def open(self) -> None:
        crawler = self._crawler
        arguments = {k: v for k, v in vars(crawler.spider).items() if isinstance(v, str | int | float) and k[0] != "_"}
        narrowing = [str(crawler.settings[name]) for name in _NARROWING]
        self._scope = hashlib.sha256(repr([sorted(arguments.items()), narrowing]).encode()).hexdigest()[:16]
        self._earlier = self._memory.storage.use(runs.normal, self._memory.spider_name, self._scope, write=False) or []
        self.census = Census(self._options.identity_field or next((s.identity for s in self._earlier), ""))

    def check_items(self, closing: bool = False, eager: bool = False) -> list[str]:
        """The fields that new items lack, which the next incident will look into."""
        lapsed, invalid = [], self._newly_invalid()
        for watch, request in self.like.items():
            names = watch.fills.take_lapsed(self._coverage, closing, eager)
            names += [name for name in invalid if name in watch.fills.fields and name not in names]
            names = [name for name in names if watch.still_minds(name)]
            if names and self._options.heals:
                self._incidents.raise_concern(watch, request, Concern(fields=names))
            elif names:
                watch.given_up_fields.update(names)
                logger.warning("Would look into %s: new items lack %s.", watch.callback, ", ".join(names))
            lapsed += names
        return lapsed

    def _newly_invalid(self) -> list[str]:
        """Asks about a field each time its failures have grown fourfold."""
        errors = validation_errors(self._crawler.stats.get_stats()) if self._memory.expectations else Counter()
        grown = {name: n for name, n in errors.items() if n >= max(_FEWEST_INVALID, self._invalid[name] * 4)}
        self._invalid |= Counter(grown)
        return list(grown)

    def check_statuses(self, closing: bool) -> None:
        for watch, request in self.like.items():
            for kind, statuses in (("refused", REFUSALS), ("missing", MISSING)):
                usual = max((s.errors.get(_error_key(kind, watch), 0) for s in self._earlier), default=0)
                if trouble := watch.statuses.take_trouble(statuses, usual, time.monotonic(), closing):
                    diagnosis = Diagnosis.BLOCKED if statuses is REFUSALS else Diagnosis.GONE
                    urls = [url for url, status in watch.statuses.failed.items() if status in statuses][:10]
                    self._report(watch, request, FieldReport("the pages", diagnosis, trouble), urls)

    def follow_up(self, watch: Watch, closing: bool) -> None:
        for chain in list(watch.undecided):
            misses = watch.runs[chain].misses
            if misses >= _UNDECIDED_RUN or (closing and (misses >= 3 or misses == watch.pages)):
                watch.undecided.discard(chain)
                if watch.has_a_fallback(chain):
                    watch.excuse({chain: Sign.RUN})
                    continue
                watch.give_up(chain)
                evidence = f"it found nothing on {counted(misses, 'page')} in a row, and no known page could be asked"
                finding = Finding(watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence)
                self._report(watch, self.like[watch], FieldReport.of(finding, watch.queries), delivered=misses)
        for entry in watch.in_force:
            if entry.has_failed:
                entry.status = "rolled back"
                watch.refresh()
                self._crawler.stats.inc_value("selfheal/rolled_back")
                logger.warning("Rolled back the repair %s: it failed its probation.", entry.repair.recipe)

    def look_back(self) -> None:
        """Call each time the crawl runs out of requests. It stops at the first thing that needs an incident."""
        steps: list[Callable[[], object]] = [
            lambda: self.check_items(closing=True),
            *(partial(self.follow_up, watch, closing=True) for watch in self.like),
            lambda: self.check_statuses(closing=True),
            self._compare_with_earlier_runs,
        ]
        for step in steps:
            step()
            self._incidents.start()
            if self._incidents.current:
                return

    def _compare_with_earlier_runs(self) -> None:
        was_compared, self._is_complete = self._is_complete, True
        if was_compared or self._incidents.reporter.escalations or self._is_partial:
            return
        now, watches = self._summary(), list(self.like)
        if not now.items and any(watch.was_verified for watch in watches):
            return  # a quiet day: an older request still has its rows
        explained = {name for watch in watches for name in watch.explained_fields} | self._memory.ignored_fields
        short = shortfall(now, self._earlier, explained) or (None if now.items else self._why_empty(watches))
        if short:
            # Its known pages are the ones to look for, should the site have moved.
            watch = max(
                self._memory.all_watches(), key=lambda w: (w.fills.pages.earlier_rate, len(w.known)), default=None
            )
            # Another callback's request is better than none, for its proxy.
            like = (watch and self.like.get(watch)) or next(iter(self.like.values()), None)
            self._report(watch or Watch("the crawl", ""), like, FieldReport(short[0], Diagnosis.SHORTFALL, short[1]))

    def _why_empty(self, watches: list[Watch]) -> tuple[str, str] | None:
        """With nothing to compare. A spider may have no items by design, so something else must be amiss too."""
        stats = self._crawler.stats
        if stats.get_value("downloader/request_count") and not any(watch.pages for watch in watches):
            failed = stats.get_value("httperror/response_ignored_count") or stats.get_value(
                "downloader/exception_count"
            )
            return (ITEMS, "there are none, and no page could be downloaded") if failed else None
        if stats.get_value("spider_exceptions/count"):
            return ITEMS, "there are none, and the spider raised errors"
        asked = [watch.baselines[query.chain] for watch in watches for query in watch.checked]
        if asked and not any(baseline.hits for baseline in asked):
            return ITEMS, "there are none, and no query of the spider found anything"
        return None

    @property
    def _is_partial(self) -> bool:
        settings = self._crawler.settings
        return shares_its_queue(settings) or any(
            str(settings[name]) not in ("None", "False", "0", "") for name in _PARTIAL
        )

    def _report(
        self, watch: Watch, like: Request | None, broken: FieldReport, urls: list[str] | None = None, delivered: int = 0
    ) -> None:
        if self._options.heals:
            self._incidents.raise_concern(watch, like, Concern(reports=[broken], urls=urls or [], delivered=delivered))
            self._incidents.start()
        else:
            logger.warning("Would escalate %s of %s: %s.", broken.name, watch.callback, broken.evidence)

    def _summary(self) -> Summary:
        hits, seen = Counter[str](), Counter[str]()
        for watch in self.like:
            for name, fill in watch.fills.fields.items():
                hits[name] += fill.hits
                seen[name] += fill.hits + fill.gaps
        errors = {
            _error_key(kind, watch): share
            for watch in self.like
            for kind, statuses in (("refused", REFUSALS), ("missing", MISSING))
            if (share := watch.statuses.share(statuses))
        }
        counts = [self._crawler.stats.get_value(name, 0) for name in ("selfheal/items_dropped", "item_scraped_count")]
        return self.census.summary(
            {name: round(hits[name] / count, 4) for name, count in seen.items() if count}, errors, *counts
        )

    def close(self, reason: str) -> None:
        spider, escalations = self._memory.spider_name, self._incidents.reporter.escalations
        is_whole = self._is_complete and not self._is_partial
        about_size = [
            r.id for r in escalations if all(not f.old and f.diagnosis != Diagnosis.LAYOUT for f in r.escalated)
        ]
        acceptable = about_size[0] if is_whole and about_size else ""
        is_normal = is_whole and not escalations and self._options.heals
        self._memory.storage.put(
            runs.save, runs.Run(spider, time.time(), reason, self._scope, is_normal, acceptable, self._summary())
        )
        if self._is_complete and self._options.heals:
            # A break that is still there has a new incident by now.
            sites = {(watch.callback, watch.site) for watch in self.like if watch.statuses.pages}
            self._memory.storage.put(
                stored_incidents.close_earlier, spider, self._began, None if is_normal and self.census.items else sites
            )


def _error_key(kind: str, watch: Watch) -> str:
    return f"{kind} {watch.callback} {watch.site}"
