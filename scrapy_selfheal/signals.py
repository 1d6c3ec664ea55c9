"""These Scrapy signals are each sent once for an incident, with `report` and `spider`."""

healed = object()
escalated = object()
