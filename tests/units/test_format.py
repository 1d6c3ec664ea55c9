"""The stored keys are pinned, so that a new or renamed attribute can't change a store unnoticed."""

from dataclasses import fields

import pytest

from scrapy_selfheal.detect.signs import Sign
from scrapy_selfheal.store.format import KEYS, SIGNS

NOT_STORED = {"stored_status"}


@pytest.mark.parametrize("kind", KEYS)
def test_each_attribute_has_a_stored_key(kind):
    assert set(KEYS[kind].split()) == {field.name for field in fields(kind)} - NOT_STORED


def test_each_sign_has_a_key_of_its_own():
    assert sorted(SIGNS.values()) == sorted(Sign)
