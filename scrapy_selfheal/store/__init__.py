"""What outlives a crawl."""
