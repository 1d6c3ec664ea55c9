"""This package reads and compares scraped values: texts, amounts, dates and addresses."""
