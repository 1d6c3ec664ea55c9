"""A site's template, as its differences from the original one, and the ways in which it changes."""

from dataclasses import dataclass, replace
from zlib import crc32

from .trades import ROLES

_PART_OF = {role: part for part, roles in ROLES.items() for role in roles}


@dataclass(frozen=True)
class Template:
    renamed: frozenset[str] = frozenset()
    moved: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()
    naming: int = 0  # decides how new names are made
    design: int = 0  # 0 until a redesign; its bits then choose among structures
    former_first: bool = False
    in_place: str = ""  # a key of `troubles.IN_PLACE`

    def name(self, role, original):
        """Returns the class or key that plays this role."""
        if not self.design and _PART_OF.get(role) not in self.renamed:
            return original
        digest = f"{crc32(f'{role}{self.naming}'.encode()):08x}"
        return (f"{original}-v{self.naming}", f"ui-{role}", f"x{digest[:5]}", f"{role}_{digest[:3]}")[self.naming % 4]

    def has(self, bit):
        return bool(self.design >> bit & 1)

    def without(self, part):
        """Returns the same template with this part as it originally was, short of a redesign."""
        return replace(self, renamed=self.renamed - {part}, moved=self.moved - {part}, dropped=self.dropped - {part})


ORIGINAL = Template()


def changed(template, random, parts, structure):
    """Returns a new template and the name of the change. `structure` has the rows, links and pager that are in use."""
    change = random.choice(("rename",) * 5 + ("move", "move", "drop", "drop", "redesign", "redesign", "former first"))
    naming = random.randrange(1, 400)
    if change == "redesign":
        return replace(template, design=random.randrange(1, 64), naming=naming), change
    if change == "former first" and "amount" in parts:
        return replace(template, former_first=True), change
    part = random.choice(parts)
    if change == "drop":
        return replace(template, dropped=template.dropped | {part}), f"drop {part}"
    if change == "move":
        return replace(template, moved=template.moved | {part}), f"move {part}"
    candidates = (*parts, *structure)
    chosen = random.sample(candidates, min(len(candidates), random.choice((1, 1, 2, 3, 9))))
    return replace(template, renamed=template.renamed | set(chosen), naming=naming), f"rename {'+'.join(chosen)}"
