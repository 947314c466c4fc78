import unittest

from paging import page, page_count

ITEMS = list("abcdefg")


class Paging(unittest.TestCase):
    def test_the_last_page_may_be_short(self) -> None:
        self.assertEqual(page(ITEMS, 3, 3), ["g"])
        self.assertEqual([page_count(ITEMS, size) for size in (1, 3, 7, 9)], [7, 3, 1, 1])

    def test_pages_out_of_range(self) -> None:
        for number in (-1, 0, 4):
            self.assertRaises(ValueError, page, ITEMS, number, 3)

    def test_an_empty_list(self) -> None:
        self.assertEqual((page_count([], 5), page([], 1, 5)), (1, []))


assert unittest.main(exit=False).result.wasSuccessful()
print("Every check has run.")
