// @ts-nocheck
/** @type {(mode: number, check: Function, wanted: number[], exact: boolean, ...values: unknown[]) => void} */
function _tripwire(mode, check, wanted, exact, ...values) {
  /** @type {(value: unknown, depth: number) => unknown[]} */
  const misses = (value, depth) => {
    if (typeof value === "boolean" && exact) return [!value, +value];
    if (value === null && exact) return [[value, 0], undefined];
    if (typeof value === "number" && value - value === 0) return [2 * Math.abs(value) + 7919].concat(exact ? [String(value)] : []);
    if (typeof value === "string") return ["qj " + value].concat(exact ? [value + " ", value.toUpperCase(), +value].filter((miss) => miss !== value && miss === miss) : []);
    const list = Array.isArray(value), plain = value && Object.getPrototypeOf(value) === Object.prototype;
    if (depth > 5 || !(list || plain)) return [[value, 0]];
    const put = (key, item) => Object.assign(list ? value.slice() : Object.assign({}, value), { [key]: item });
    const ordered = list && exact && value.every((item) => typeof item === "string" || Number.isInteger(item)) && value[0] !== value[value.length - 1];
    return Object.keys(value).reduce(
      (all, key) => (all.length > 64 ? all : all.concat(misses(value[key], depth + 1).map((miss) => put(key, miss)))),
      [put(list ? value.length : "qj", 7919)].concat(ordered ? [value.slice().reverse()] : []),
    );
  };
  /** @type {(value: unknown) => unknown[]} Values that a careless fix gives. An assertion must tell them from a plain one on either side. */
  const lookalikes = (value) => {
    if (typeof value === "string") return [value.toUpperCase(), value.toLowerCase(), value + " ", " " + value].filter((miss) => miss !== value);
    const flat = Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === "string" || Number.isInteger(item));
    return flat ? [value.concat(value.slice(-1))] : [];
  };
  check(...values);
  const tries = _tripwire.tries || (_tripwire.tries = {});
  wanted.forEach((at) => {
    if (tries[check] > 1000) return;
    const wrong = misses(values[at], 0).slice(0, 64).map((miss) => Object.assign(values.slice(), { [at]: miss }));
    if (values.length === 2) lookalikes(values[at]).forEach((miss) => wrong.push([miss, values[at]], [values[at], miss]));
    wrong.forEach((operands) => {
      let failures = 0;
      tries[check] = (tries[check] || 0) + 1;
      try { check(...operands); } catch (_) { failures = 1; }
      if (mode > failures) throw new Error("tripped");
    });
  });
}
