#: (untyped, Integer) -> Array[untyped]
def _tripwire_misses(value, depth)
  return [!value] if value.equal?(true) || value.equal?(false)
  return [2 * value.abs + 7919] if Integer === value || Float === value && value.finite?
  return [value + "qj".encode(value.encoding)] if String === value
  return [:"#{value}qj"] if Symbol === value
  return [[0, value]] unless depth > 0 && (Array === value || Hash === value)
  put = ->(key, item) { value.dup.tap { |copy| copy[key] = item } }
  (Array === value ? value.each_index.first(32) : value.keys.first(32)).inject([put.(Array === value ? value.size : "qj", 7919)]) do |all, key|
    all.size > 32 ? all : all + _tripwire_misses(value[key], depth - 1).map { |miss| put.(key, miss) }
  end
end

#: (Integer, Array[Integer], *untyped) { (*untyped) -> untyped } -> void
def _tripwire(mode, wanted, *values, &check)
  check.(*values)
  tries = ($_tripwire_tries ||= Hash.new(0))
  wanted.each do |at|
    next if tries[check.source_location] > 1000
    _tripwire_misses(values[at], 6).first(32).each do |miss|
      tries[check.source_location] += 1
      failures = begin; check.(*values[0...at], miss, *values[at + 1..-1]); 0; rescue Exception; 1; end
      raise "tripped" if mode > failures
    end
  end
end
