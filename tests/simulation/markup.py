"""The HTML of a site. Every template shows every state of the content, each in its own names and structure."""

import json
import re
from html import escape

from .locales import LOCALES, converted
from .trades import TRADES

CHALLENGE = (
    "<html><head><title>Just a moment...</title></head><body><div id='challenge-form'>"
    "<p>Checking your browser. Verify you are human to continue.</p><div class='g-recaptcha'></div>"
    "<p>Reference {reference}</p></div></body></html>"
)
_DAY_AND_MONTH = re.compile(r"^(\d\d)([./])(\d\d)")


def element(tag, classes, *children, **attributes):
    attributes = {"class": classes, **attributes}
    written = "".join(f' {name.replace("_", "-")}="{escape(str(text))}"' for name, text in attributes.items() if text)
    return f"<{tag}{written}>" + ("" if tag in ("img", "meta") else f"{''.join(children)}</{tag}>")


class Renderer:
    """What the HTML and the JSON of one night share, in one template, language and currency."""

    def __init__(self, case, night, template, language, currency):
        self.case, self.night, self.template = case, night, template
        self.language, self.currency = language, currency
        self.trade = TRADES[case.trade]
        self.locale = LOCALES[language]
        self.words = self.locale.words(case.trade)

    def name(self, role):
        return self.template.name(role, self.trade.name(role))

    def title(self, entry):
        return self.words["denied"] if entry.sounds_blocked else self.locale.title(entry.number)

    def sides(self, entry):
        return [self.locale.title(entry.number + step).split()[0] for step in (3, 7)]

    def parts(self):
        """Returns the parts in the template's order. Of dropped dates, the first stays."""
        parts = [part for part in self.trade.parts if part == "dates" or part not in self.template.dropped]
        return parts[:1] + parts[:0:-1] if self.template.has(0) else parts

    def past(self):
        """Returns the entries that a listing shows apart, as no longer on offer."""
        return self.night.departed[:3] if "past" in self.case.extras else ()


class Pages(Renderer):
    content_type = "text/html; charset=utf-8"

    def listing(self, entries, next_path):
        rows = self._rows(entries, self.name("row")) if entries else element("p", "notice", self.words["empty"])
        pager = element("a", self.name("pager"), self.words["next"], href=next_path) if next_path else ""
        past = ""
        if self.past():
            past = element(
                "section", "", element("h2", "", self.words["past"]), self._rows(self.past(), self.name("over"))
            )
        body = rows + element("nav", "", element("a", "", "1", href="/list/1"), pager) + past
        return self._page(self.case.host, "", body, self.night.entries[:2], has_form=not entries)

    def detail(self, entry):
        blocks = [self._block(part, entry, "h1") for part in self.parts()]
        if self.template.has(1):
            blocks = [element("div", self.name("column"), *half) for half in (blocks[:3], blocks[3:])]
        body = element("section" if self.template.design else "article", self.name("sheet"), *blocks)
        if "share" in self.case.extras:
            body += element("a", "share", "↗", href=f"/share?ref={entry.code}", title=self.title(entry))
        others = [entry, *self.night.entries[:2]] if entry.number % 2 else self.night.entries[-2:]
        return self._page(f"{self.title(entry)} | {self.case.host}", self._copies(entry), body, others)

    def missing(self):
        offer = element("p", "", self.words["offer"], " ", self._figure("span", "", 1500))
        return self._page(self.case.host, "", element("h1", "", self.words["missing"]) + offer, self.night.entries[:2])

    def _page(self, title, head, body, related, has_form=False):
        extras, footer = self.case.extras, element("small", "", f"© 2031 {self.case.host}")
        carousel = ""
        if "carousel" in extras:
            carousel = element("aside", "", element("h2", "", self.words["related"]), *map(self._teaser, related))
        if "banner" in extras:
            footer += element("p", "", self.words["offer"], " ", self._figure("span", "", 2000))
        if has_form or "captcha" in extras:
            footer += element("form", "", element("div", "g-recaptcha"), element("small", "", self.words["captcha"]))
        main = element("main", self.name("stage"), body)
        return (
            f'<!doctype html><html lang="{self.language}"><head><title>{title}</title>{head}</head><body>'
            f'<header><a href="/list/1">{self.case.host}</a></header>'
            f"{carousel + main if self.template.has(2) else main + carousel}<footer>{footer}</footer></body></html>"
        )

    def _teaser(self, entry):
        link = element("a", "", self.title(entry), href=f"/entry/{entry.code}")
        if "amount" in self.trade.parts:
            return element("div", self.name("teaser"), link, self._figure("span", "", entry.amount))
        return element("div", self.name("teaser"), link, element("span", "", self._day(entry.starts)))

    def _copies(self, entry):
        """Returns what the head repeats, which stays when the visible value goes."""
        data = {"@type": "Thing", "name": self.title(entry), "sku": entry.code, "startDate": str(entry.starts)}
        if "amount" in self.trade.parts:
            data["offers"] = {"price": converted(entry.amount, self.currency), "priceCurrency": self.currency}
        copies = ""
        if "json-ld" in self.case.extras:
            copies += element("script", "", json.dumps(data, ensure_ascii=False), type="application/ld+json")
        if "meta" in self.case.extras:
            summary = self._money(entry.amount) if "offers" in data else self._day(entry.starts)
            copies += element("meta", "", property="og:title", content=self.title(entry))
            copies += element("meta", "", name="twitter:data1", content=summary)
        return copies

    def _rows(self, entries, name):
        is_table = (self.case.trade == "scores") != self.template.has(3)
        outer, inner = ("table", "tr") if is_table else ("div", "article") if self.template.design else ("ul", "li")
        rows = []
        for entry in entries:
            blocks = [self._block(part, entry, "h3") for part in self.parts()]
            heading = "→" if "title" in self.template.dropped else blocks.pop(0)
            blocks.insert(0, element("a", self.name("link"), heading, href=f"/entry/{entry.code}"))
            cells = [element("td", "", block) for block in blocks] if is_table else blocks
            rows.append(element(inner, f"{self.name('box')} {name}", *cells))
        return element(outer, self.name("grid"), "\n".join(rows))

    def _block(self, part, entry, heading):
        if part == "title":
            title = self.words["related"] if self.template.in_place == "slogan" else self.title(entry)
            return self._value("h2" if self.template.has(1) else heading, "title", title, part)
        return getattr(self, f"_{part}")(entry)

    def _value(self, tag, role, text, part, also="", **attributes):
        """Returns the element of a value. A move puts the text a level down, and the attributes along with it."""
        classes = f"{also} {self.name(role)}".strip()
        if part in self.template.moved:
            return element(tag, classes, element("bdi", "", text, **attributes))
        return element(tag, classes, text, **attributes)

    def _money(self, cents):
        cents *= 100 if self.template.in_place == "hundredfold" else 1
        return self.locale.money(cents, self.currency, "cents" in self.case.extras)

    def _day(self, day):
        text = self.locale.day(day, self.case.date_spelling + self.template.has(4))
        return _DAY_AND_MONTH.sub(r"\3\2\1", text) if self.template.in_place == "day and month" else text

    def _figure(self, tag, role, cents, also=""):
        classes = f"{self.name('figure')} {also}".strip()
        if not role:
            return element(tag, classes, self._money(cents))
        return self._value(
            "b" if tag == "span" and self.template.has(5) else tag, role, self._money(cents), "amount", classes
        )

    def _amount(self, entry):
        """Shows a sale in one of four ways.

        The former amount comes "after" the present one, perhaps with a "shared" class, or it has a "twin" place that is
        always filled. Or the usual place is "struck", and the reduced amount gets a new one.
        """
        case, figure = self.case, self._figure
        if entry.is_closed and case.closed_markup != "kept":
            faded = figure("span", "faded", entry.amount) if case.closed_markup == "faded" else ""
            return element("div", self.name("terms"), faded, element("em", "", self.words["closed"]))
        figures = [figure("span", "amount", entry.amount)]
        if entry.reduced and case.sale_markup == "struck":
            figures = [figure("del", "amount", entry.regular), figure("ins", "reduced", entry.reduced)]
        elif entry.reduced or case.sale_markup == "twin":
            is_shared = case.sale_markup == "shared" or (self.template.former_first and entry.reduced)
            also = self.name("amount") if is_shared else ""
            figures.append(figure("s" if entry.reduced else "span", "former", entry.regular, also))
        if self.template.former_first:
            figures.reverse()
        if self.template.in_place == "neighbour":
            offer = figure("span", "amount", 1500 + entry.number * 100)
            figures.insert(0, element("small", "", self.words["offer"], " ", offer))
        if entry.reduced and "lowest" in case.extras:
            figures.append(element("small", "", self.words["lowest"], " ", figure("span", "", entry.regular)))
        if "members" in case.extras and entry.number % 3:
            cents = entry.reduced or entry.regular * 80 // 100
            figures.append(element("small", "", self.words["members"], " ", figure("span", "", cents)))
        return element("div", self.name("terms"), " ".join(figures))

    def _action(self, entry):
        role = "remind" if entry.is_closed else "action"
        tag = "a" if self.template.has(5) else "button"
        button = self._value(tag, role, self.words[role], "action", self.name("control"), data_ref=entry.code)
        return element("p", "", element("em", "", self.words["closed"]) if entry.is_closed else "", button)

    def _dates(self, entry):
        template, pairs = self.template, []
        for role, day in (("starts", entry.starts), ("ends", entry.ends)):
            if role == "ends" and "dates" in template.dropped:
                continue
            stamp = {"datetime": str(day)} if "time" in self.case.extras else {}
            drawn_as = {"starts": "ends", "ends": "starts"}[role] if template.in_place == "dates trade places" else role
            value = self._value("time" if stamp else "span", drawn_as, self._day(day), "dates", **stamp)
            if template.design:
                value = element("span", "", self._day(day), **stamp) if template.has(2) else value
                pairs.append(element("p", "", element("strong", "", self.words[role]), " ", value))
            else:
                pairs.append(element("dt", "", self.words[role]) + element("dd", "", value))
        if template.has(0) or "dates" in template.moved:
            pairs.reverse()
        return element("div" if template.design else "dl", self.name("facts"), *pairs)

    def _tags(self, entry):
        tags = [self._value("span", "tag", self.locale.topic(tag), "tags") for tag in entry.tags]
        separator = element("span", "", "·") if self.template.has(1) else " "
        return element("p", self.name("tags"), separator.join(tags)) if tags else ""

    def _person(self, entry):
        if entry.person is None:
            return ""
        person = self._value("span", "person", self.locale.person(entry.person), "person")
        return element("p", "", element("i", "", self.words["person"]), " ", person)

    def _count(self, entry):
        count = self._value("span", "count", self.locale.abbreviated(entry.count), "count", data_total=entry.count)
        return element("p", "", count, " ", self.words["count"])

    def _picture(self, entry):
        source = f"/media/{entry.code}.jpg"
        if "picture" in self.template.moved:
            return element("img", self.name("picture"), src="/media/blank.gif", data_src=source)
        return element("img", self.name("picture"), src=source, alt=self.title(entry))

    def _result(self, entry):
        home, away = (self._value("span", "side", side, "result") for side in self.sides(entry))
        scores = " : ".join(self._value("b", "score", str(score), "result") for score in entry.scores)
        middle = element("em", "", self.words["closed"]) if entry.is_closed else scores
        return element("div", self.name("board"), f"{home} {middle} {away}")
