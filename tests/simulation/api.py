"""The JSON of a site that is an API."""

import json

from .fields import key
from .locales import converted
from .markup import Renderer


class Documents(Renderer):
    content_type = "application/json"

    def listing(self, entries, next_path):
        document = {self._key("row"): [self._record(entry) for entry in entries], self._key("pager"): next_path}
        if self.past():
            document[self._key("over")] = [self._record(entry) for entry in self.past()]
        if "carousel" in self.case.extras:
            document = {self._key("featured"): [self._record(entry) for entry in self.night.entries[:2]], **document}
        if not entries:
            document["message"] = self.words["empty"]
        return json.dumps({"payload": document} if self.template.has(1) else document, ensure_ascii=False)

    def detail(self, entry):
        return json.dumps(self._record(entry), ensure_ascii=False)

    def missing(self):
        return json.dumps({"message": self.words["missing"]}, ensure_ascii=False)

    def _key(self, role):
        return key(self.name(role))

    def _record(self, entry):
        record = {"id": entry.code}
        for part in self.parts():
            values = {self._key(role): value for role, value in self._values(part, entry).items()}
            is_nested = part in self.template.moved or (self.template.has(2) and part in ("amount", "dates"))
            record |= {f"{part}_info": values} if is_nested else values
        return record

    def _values(self, part, entry):
        match part:
            case "title":
                return {"title": self.title(entry)}
            case "amount":
                return self._amounts(entry)
            case "action":
                return {"remind": entry.code, "state": self.words["closed"]} if entry.is_closed else {part: entry.code}
            case "dates":
                ends = {} if part in self.template.dropped else {"ends": str(entry.ends)}
                return {"starts": str(entry.starts), **ends}
            case "tags":
                return {"tags": [self.locale.topic(tag) for tag in entry.tags]}
            case "person":
                return {"person": None if entry.person is None else self.locale.person(entry.person)}
            case "count":
                return {"count": entry.count, "shown": self.locale.abbreviated(entry.count)}
            case "picture":
                return {"picture": f"/media/{entry.code}.jpg"}
        return {"side": self.sides(entry), "score": [] if entry.is_closed else list(entry.scores)}

    def _amounts(self, entry):
        case, amounts = self.case, {"amount": entry.amount}
        if entry.reduced or case.sale_markup == "twin":
            amounts["former"] = entry.regular
        if entry.reduced and "lowest" in case.extras:
            amounts["lowest"] = entry.regular
        if "members" in case.extras:
            amounts["members"] = entry.reduced or entry.regular * 80 // 100
        if entry.is_closed and case.closed_markup != "kept":
            amounts = {"faded": entry.amount} if case.closed_markup == "faded" else {}
        values = {role: converted(cents, self.currency) for role, cents in amounts.items()}
        return values | {"currency": self.currency} | ({"state": self.words["closed"]} if entry.is_closed else {})
