import gc

from scrapy_selfheal.garbage import Freeze, count_all_as_old


def test_only_the_crawl_that_froze_unfreezes():
    gc.unfreeze()
    first, second = Freeze(), Freeze()
    second.end()
    count_all_as_old()
    assert gc.get_freeze_count()
    first.end()
    first.take_in_more()
    assert not gc.get_freeze_count()
