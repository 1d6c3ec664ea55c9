"""These are the gate's numbers, each with the case that needs it."""

# Evidence is counted in bits: roughly, how unlikely it is to come about by chance.
ENOUGH = 12  # two prices, or a word of eight letters
ENOUGH_IF_CONSTANT = 30  # "In stock" on every page may be part of the site's frame
ENOUGH_FOR_ROWS = 30  # a menu may share a word or two with a listing
SECOND_KIND = 20  # a name, a place or a copy makes up for a short value, but is no proof alone
SAME_PLACE = 0.7  # the likeness to the old element: its tag, and the text on one side and some of the other
THE_SAME_ELEMENT = 0.95  # the text on both sides and the tags above, which a twin beside it can't share

SAMPLE = 6  # examples on which the costly checks run
NEAR = 3  # texts on each side of a place, which is where "Sold out" stands
FEW_PAGES = 3  # fewer may all have sold out, or all have gained a member, in one night
MANY_ROWS = 20  # in which a name or a date keeps its position, so that content is not what put it there

# Costs are added to a proposal's own, and the cheapest proof wins.
INEXACT = 10  # times the shortfall in agreement
EDITED = 0.7  # what looks like an edit may be a caption that the recipe takes in too
MOVED = 2  # times the share of known values that have changed
BLANK_WHEN_HELD = 5  # times the share of held pages on which it finds nothing
MIXED_WHEN_HELD = 3  # it finds several values on one of them, or one text on all
MISSING_ROWS = 10  # times the share of rows that are lost or new
PART_OF_A_ROW = 5  # a link may hold all that tells a row apart, and none of its other fields
INNER_ROW = 3  # nor those that are now spelled another way, which only its wrapper holds

MOST_JUDGED = 300
PROOFS_OF_A_SOURCE = 6
MOST_SOURCES = 5
WORTH_A_LOOK = 1.5  # how much costlier than the best proof a proposal may be
WORTH_A_LOOK_ON_THIN_EVIDENCE = 4.0
WORTH_A_LOOK_FOR_A_TWIN = 8.0  # it may be the field, however ugly its name, and must at least become a rival
AS_GOOD = 0.6
CLEAR_LEAD = 1.25  # the support that a value needs, as a multiple of any other's
WORTH_TO_LAST = 5.0  # the cost of doing without names that the site's next build may change
MOST_STURDY = 12
MOST_RIVALS = 3
OLD_CLASSES = 12  # that are kept to tell the old template by
