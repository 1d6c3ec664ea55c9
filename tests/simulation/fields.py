"""The fields that a spider may read, each as Python that is right on the original template in every state."""

from dataclasses import dataclass

from .locales import LOCALES
from .trades import TRADES

DEFAULT = "not given"


@dataclass(frozen=True)
class Field:
    """`code` is an expression in which NODE stands for the row or the response."""

    name: str
    part: str
    code: str


def fields_of(case, random):
    """Returns every field that fits the case, with the title first."""
    readings = _of_json(case) if case.shape == "api" else _of_markup(case)
    return [
        Field(name, part, random.choice(codes))
        for part in TRADES[case.trade].parts
        for name, *codes in readings.get(part, ())
    ]


def query(case, role, what=""):
    """Returns the call that selects a role's elements, or their "text", or an attribute."""
    name = TRADES[case.trade].name(role)
    if case.style == "xpath":
        step = {"": "", "text": "/text()"}.get(what, f"/@{what}")
        return f"""NODE.xpath('.//*[contains(concat(" ", @class, " "), " {name} ")]{step}')"""
    suffix = {"": "", "text": "::text"}.get(what, f"::attr({what})")
    return f'NODE.css(".{name}{suffix}")'


def _of_markup(case):
    def text(role):
        return query(case, role, "text")

    def day(role):
        codes = [f"{text(role)}.get()"]
        if "language" not in case.asking:
            label = LOCALES[case.language].words(case.trade)[role]
            codes.append(f"""NODE.xpath('.//dt[.="{label}"]/following-sibling::dd[1]//text()').get()""")
        if "time" in case.extras:
            codes.append(f"{query(case, role, 'datetime')}.get()")
        return codes

    title, tags, scores, action = text("title"), text("tag"), text("score"), query(case, "action")
    return {
        "title": [("title", f"{title}.get()", f"{title}.get().strip()", f'{title}.get("").strip()')],
        "amount": _amounts(case, text),
        "action": [
            ("is_open", f"bool({action})", f"{query(case, 'action', 'data-ref')}.get() is not None"),
            ("reference", f'{action}.attrib.get("data-ref")', f"{query(case, 'action', 'data-ref')}.get()"),
            ("is_closed", f"len({query(case, 'remind')}) > 0", f"not {action}"),
        ],
        "dates": [("starts", *day("starts")), ("ends", *day("ends"))],
        "tags": [
            ("tags", f"{tags}.getall()", f'", ".join({tags}.getall())', f"[tag.get() for tag in {tags}]"),
            ("tag_count", f"len({query(case, 'tag')})", f"len({tags}.getall())"),
            ("one_tag", f"{tags}.get()", f"last({tags}.getall())", f"ends({tags}.getall())"),
        ],
        "person": [("person", f"{text('person')}.get()", f'{text("person")}.get(default="{DEFAULT}")')],
        "count": [
            ("views", f"digits({query(case, 'count', 'data-total')}.get())", rf'{text("count")}.re_first(r"\S+")')
        ],
        "picture": [
            ("picture", f"{query(case, 'picture', 'src')}.get()", f'{query(case, "picture")}.attrib.get("src")')
        ],
        "result": [
            ("scores", f"ends({scores}.getall())", f"{scores}.getall()"),
            ("home_score", f"digits({scores}.get())"),
            ("away_score", f"digits(last({scores}.getall()))", f"{scores}[-1:].get()"),
            ("sides", f"ends({text('side')}.getall())"),
        ],
    }


def _amounts(case, text):
    amount, former, reduced = text("amount"), text("former"), text("reduced")
    plainly = (f"{amount}.get()", f"digits({amount}.get())", rf'{amount}.re_first(r"\d[\d.,\s]*\d|\d")')
    currency = ("currency", rf'{amount}.re_first(r"[^\d.,\s]+")')
    if case.sale_markup == "struck":
        return [
            ("list_amount", *plainly),
            ("amount", f"{reduced}.get() or {amount}.get()"),
            ("reduction", f"{reduced}.get()", f"bool({query(case, 'reduced')})"),
            currency,
        ]
    regular = [f"{former}.get()", f"{former}.get() or {amount}.get()"]
    if case.sale_markup == "shared":
        regular.append(f"last({amount}.getall())")
    return [("amount", *plainly), ("list_amount", *regular), ("amount_text", f'{amount}.get("{DEFAULT}")'), currency]


def key(name):
    return name.replace("-", "_")


def _of_json(case):
    def name(role):
        return key(TRADES[case.trade].name(role))

    def value(role):
        return f'NODE.jmespath("{name(role)}").get()' if case.style == "jmespath" else f'NODE.get("{name(role)}")'

    def members(role):
        if case.style == "jmespath":
            return f'NODE.jmespath("{name(role)}[*]").getall()'
        return f'NODE.get("{name(role)}", [])'

    strictly = f"{value('title')}.strip()" if case.style == "jmespath" else f'NODE["{name("title")}"]'
    tags, scores = members("tags"), members("score")
    return {
        "title": [("title", value("title"), strictly)],
        "amount": [
            ("amount", value("amount")),
            ("list_amount", value("former"), f"{value('former')} or {value('amount')}"),
            ("currency", value("currency")),
        ],
        "action": [("is_open", f"bool({value('action')})"), ("reference", value("action"))],
        "dates": [("starts", value("starts")), ("ends", value("ends"))],
        "tags": [("tags", f"list({tags})"), ("tag_count", f"len({tags})"), ("one_tag", f"last({tags})")],
        "person": [("person", value("person"), f'{value("person")} or "{DEFAULT}"')],
        "count": [("views", value("count"))],
        "picture": [("picture", value("picture"))],
        "result": [("scores", f"ends({scores})"), ("away_score", f"last({scores})")],
    }
