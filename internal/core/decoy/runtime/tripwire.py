class _Tripwire:
    tries = {}  # type: dict

    def __init__(self, mode: int) -> None:
        self.mode = mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: object, *rest: object) -> bool:
        if self.mode > (failure is not None):
            raise RuntimeError("tripped")
        return True

    def misses(self, value: object, depth: int = 6) -> "Iterator[object]":
        kind = type(value)
        if kind is bool:
            yield not value
        elif kind in (int, float) and value - value == 0:
            yield 2 * max(value, -value) + 7919
        elif kind in (str, bytes):
            yield value + ("qj" if kind is str else b"qj")
        elif kind in (set, frozenset):
            yield value | {7919.5}
        elif kind in (list, tuple) and depth:
            yield value + kind([7919])
            for at, item in enumerate(value):
                yield from (value[:at] + kind([miss]) + value[at + 1 :] for miss in self.misses(item, depth - 1))
        elif kind is dict and depth:
            yield {**value, "qj": 7919}
            for key, item in value.items():
                yield from ({**value, key: miss} for miss in self.misses(item, depth - 1))
        else:
            yield [value, 0]

    def compare(self, check: "Callable[..., object]", wanted: list, *values: object) -> None:
        check(*values)
        for at in wanted:
            for _, miss in zip(range(min(32, 1000 - self.tries.get(check.__code__, 0))), self.misses(values[at])):
                self.tries[check.__code__] = self.tries.get(check.__code__, 0) + 1
                with self:
                    check(*values[:at], miss, *values[at + 1 :])
