"""A plant shop on loopback, to crawl and to break."""
