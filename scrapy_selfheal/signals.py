"""Scrapy signals. Each is sent once for an incident, with `report` and `spider`."""

healed = object()
escalated = object()
