class _Tripwire:
    tries: dict = {}

    def __init__(self, mode: int) -> None:
        self.mode = mode

    def __enter__(self) -> None:
        pass

    def __exit__(self, failure: object, *rest: object) -> bool:
        if self.mode > (failure is not None):
            raise AssertionError("tripped")
        return True

    def misses(self, value: object, result: object, sure: bool, depth: int = 0) -> "Iterator[object]":
        kind = type(value) if type(value) is type(result) else None
        if kind is bool:
            yield not value
        elif {type(value), type(result)} <= {int, float} and value - value == 0:
            yield 2 * max(value, -value) + 7919
        elif kind in (str, bytes):
            mark = "qj " if kind is str else b"qj "
            yield from (miss for miss in (mark + value, value + mark[2:], value.swapcase()) if miss != value)
        elif kind in (set, frozenset):
            yield value | {7919.5}
        elif kind in (list, tuple) and depth < 6:
            yield value + kind([7919])
            if {type(item) for item in value + result} <= {int, str} and value[::-1] != value:
                yield value[::-1]
            yield from self.parts(value, self.by_key(result), sure, depth)
        elif kind is dict and depth < 6:
            yield {**value, "qj": 7919}
            yield from self.parts(value, result, sure, depth)
        elif sure or not depth:
            yield from ([7919, value], -7919104729 if type(value) in (int, float) else "7919 qj")
            if sure and type(value) in (list, tuple, dict) and isinstance(result, type(value)) and depth < 6:
                # A subclass may be lenient about a part, or ignore one that it has right.
                held = self.by_key(result)
                yield from self.parts(value, {key: None for key, item in self.by_key(value).items() if held.get(key, item) != item}, sure, depth)

    def lookalikes(self, value: object) -> list:
        """Values that a careless fix gives in place of a plain one. An assertion must tell them from it on either side."""
        near: list = []
        if type(value) is str:
            near = [value.upper(), value.lower(), value + " ", " " + value]
        elif type(value) in (list, tuple) and {type(item) for item in value} <= {int, str}:
            near = [value + value[-1:], value[::-1]]
        return [miss for miss in near if miss != value]

    def by_key(self, value: "list | tuple | dict") -> dict:
        return dict(dict.items(value) if isinstance(value, dict) else enumerate(value))

    def parts(self, value: "list | tuple | dict", results: dict, sure: bool, depth: int) -> "Iterator[object]":
        for key, item in self.by_key(value).items():
            for miss in self.misses(item, results[key], sure, depth + 1) if key in results else ():
                yield {**value, key: miss} if type(value) is dict else value[:key] + type(value)([miss]) + value[key + 1 :]

    def compare(self, check: "Callable[..., object]", wanted: list, result: int, sure: bool, *values: object) -> None:
        check(*values)
        for at in wanted if self.tries.get(check.__code__, 0) < 1000 else ():
            misses = self.misses(values[at], values[result] if result >= 0 else None, sure)
            wrong = [(*values[:at], miss, *values[at + 1 :]) for _, miss in zip(range(64), misses)]
            for miss in self.lookalikes(values[at]) if result >= 0 else ():
                wrong += [(miss, values[at]), (values[at], miss)]
            for operands in wrong:
                self.tries[check.__code__] = self.tries.get(check.__code__, 0) + 1
                with self:
                    check(*operands)
