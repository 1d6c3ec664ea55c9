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
