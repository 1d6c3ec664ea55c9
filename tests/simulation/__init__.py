"""A simulator that makes a site, a spider and several nights from a seed, and checks the add-on's promises on them.

`cases` draws everything from the seed, `markup` and `api` render it, `site` serves it, `spiders` writes the spider,
`running` crawls with and without the add-on, `promises` judges the feeds, and `shrinking` and `reports` explain a
breach.
"""
