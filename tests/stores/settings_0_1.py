"""Every setting that the manual of 0.1.0 names, as a user of that release would have written it."""

ADDONS = {"scrapy_selfheal.Addon": 400}
SPIDERMON_PERIODIC_MONITORS = {"scrapy_selfheal.Tripwire": 5}

SELFHEAL_MODE = "heal"
SELFHEAL_DIR = ".scrapy/selfheal"
SELFHEAL_DATABASE_URL = None
SELFHEAL_REQUIRED_FIELDS = ["route"]
SELFHEAL_IDENTITY_FIELD = "route"
SELFHEAL_FIELDS = {"route": {"pattern": r"^Route \d", "coverage": 1}, "banner": "ignore"}
SELFHEAL_ACTIONS = ["spidermon.core.actions.DummyAction"]
SELFHEAL_CHECK_INTERVAL = 10
SELFHEAL_DEADLINE = 180
SELFHEAL_INCIDENT_REQUESTS = 20
SELFHEAL_CRAWL_REQUESTS = 500
SELFHEAL_REPEAT_METHODS = ["GET", "HEAD", "POST"]
SELFHEAL_BLOCK_BACKOFF = 5
SELFHEAL_MAX_PAGE_BYTES = 16 * 1024**2
SELFHEAL_RING_PAGES = 256
SELFHEAL_RING_BYTES = 8 * 1024**2
SELFHEAL_PROPOSERS = ["search", "model"]
SELFHEAL_MODEL = None
SELFHEAL_INCIDENT_BUDGET = 0.25
SELFHEAL_CRAWL_BUDGET = 1
SELFHEAL_WAIT_FOR_HELP = 0
