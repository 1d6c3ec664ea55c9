import ast
import dataclasses
import re

from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from scrapy_selfheal.crawl.settings import Options
from tests.harness import ROOT

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def test_the_reference_has_each_setting_and_no_other():
    documented = set(re.findall(r"^\| `SELFHEAL_(\w+)`", PAGES[ROOT / "docs/reference.md"], re.MULTILINE))
    assert documented == {field.name.upper() for field in dataclasses.fields(Options)}


def test_the_settings_in_examples_are_valid():
    blocks = (code for text in PAGES.values() for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    examples = [code for code in blocks if re.search(r"(?m)^SELFHEAL_", code)]
    assert examples
    for code in examples:
        exec(code, {}, names := {})
        options = Options.read(Settings(names))
        assert options != Options()
        for path in (*options.actions, *(names[name] for name in ("SCHEDULER", "DUPEFILTER_CLASS") if name in names)):
            assert callable(load_object(path))


def test_links_lead_somewhere():
    for path, text in PAGES.items():
        for target, heading in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", text):
            assert (file := path.parent / target).exists(), target
            assert not heading or re.search(rf"(?im)^#+ {heading.replace('-', ' ')}$", file.read_text()), heading


def test_each_module_and_public_class_opens_with_a_sentence():
    lacking = []
    for path in (ROOT / "scrapy_selfheal").rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for node in [tree, *(n for n in tree.body if isinstance(n, ast.ClassDef) and n.name[0] != "_")]:
            if not re.fullmatch(r"[A-Z`]\S*( \S+){3,}\.", (ast.get_docstring(node) or "").partition("\n")[0]):
                lacking.append((path.name, getattr(node, "name", "")))
    assert lacking == []
