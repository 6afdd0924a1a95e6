#: (Integer) { () -> untyped } -> void
def _tripwire(mode)
  failures = begin; yield; 0; rescue Exception; 1; end
  raise(defined?(::RSpec::Expectations) ? ::RSpec::Expectations::ExpectationNotMetError : ::Minitest::Assertion, "tripped") if mode > failures
end

#: (untyped, untyped, bool, Integer) -> Array[untyped]
def _tripwire_misses(value, result, sure, depth)
  both = ->(*kinds) { [value, result].all? { |one| kinds.any? { |kind| kind === one && one.instance_of?(kind) } } }
  return [!value] if both.(TrueClass, FalseClass)
  return [2 * value.abs + 7919] if both.(Integer, Float) && value.finite?
  return ["qj " + value, value + " ", value.swapcase(:ascii)] - [value] if both.(String) && value.encoding.ascii_compatible?
  return [:"qj#{value}"] if both.(Symbol)
  absurd = [[0, value], Numeric === value ? -7919.104729 : "7919 qj"]
  list, plain = Array === value, both.(Array) || both.(Hash)
  subclass = sure && [Array, Hash].any? { |kind| kind === value && value.instance_of?(kind) && kind === result }
  return sure || depth == 0 ? absurd : [] unless depth < 6 && (plain || subclass)
  put = ->(key, item) { value.dup.tap { |copy| copy[key] = item } }
  first = plain ? [put.(list ? value.size : "qj", 7919)] : absurd
  first += [value.reverse] - [value] if both.(Array) && (value + result).all? { |item| Integer === item || String === item }
  # A subclass may be lenient about a part, or ignore one that it has right.
  keys = (list ? value.each_index : value.each_key).first(64).select { |key| plain || result.fetch(key, value[key]) != value[key] }
  keys.inject(first) do |all, key|
    all.size > 64 ? all : all + _tripwire_misses(value[key], plain ? result.fetch(key, nil) : nil, sure, depth + 1).map { |miss| put.(key, miss) }
  end
end

# Values that a careless fix gives in place of a plain one. An assertion must tell them from it on either side.
#: (untyped) -> Array[untyped]
def _tripwire_lookalikes(value)
  if String === value && value.instance_of?(String) && value.encoding.ascii_compatible?
    [value.upcase(:ascii), value.downcase(:ascii), value + " ", " " + value] - [value]
  elsif Array === value && value.instance_of?(Array) && value.all? { |item| Integer === item || String === item && item.instance_of?(String) }
    [value + value.last(1), value.reverse] - [value]
  else
    []
  end
end

#: (Integer, Array[Integer], Integer, bool, *untyped) { (*untyped) -> untyped } -> void
def _tripwire_compare(mode, wanted, result, sure, *values, &check)
  check.(*values)
  tries = ($_tripwire_tries ||= Hash.new(0))
  wanted.each do |at|
    next if tries[check.source_location] > 1000
    wrong = _tripwire_misses(values[at], values[result], sure, 0).first(64).map { |miss| [*values[0...at], miss, *values[at + 1..-1]] }
    wrong += _tripwire_lookalikes(values[at]).flat_map { |miss| [[miss, values[at]], [values[at], miss]] } if values.size == 2
    wrong.each do |operands|
      tries[check.source_location] += 1
      _tripwire(mode) { check.(*operands) }
    end
  end
end
