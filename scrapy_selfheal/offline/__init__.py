"""Work that needs the user's spider and downloader, outside a crawl: check, heal and replay."""
