import unittest

from cache import Cache


class Eviction(unittest.TestCase):
    def setUp(self) -> None:
        self.cache = Cache(2)
        self.cache.put("a", 0)
        self.cache.put("b", 2)

    def values(self) -> list[int | None]:
        return [self.cache.get(key) for key in "abc"]

    def test_a_get_is_a_use(self) -> None:
        self.cache.get("a")
        self.cache.put("c", 3)
        self.assertEqual(self.values(), [0, None, 3])

    def test_a_put_is_a_use(self) -> None:
        self.cache.put("a", 1)
        self.cache.put("c", 3)
        self.assertEqual(self.values(), [1, None, 3])

    def test_an_update_evicts_nothing(self) -> None:
        self.cache.put("b", 5)
        self.assertEqual(self.values(), [0, 5, None])


assert unittest.main(exit=False).result.wasSuccessful()
print("Every check has run.")
