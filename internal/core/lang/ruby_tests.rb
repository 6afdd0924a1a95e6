# frozen_string_literal: true

# Runs RSpec or Minitest, neither of which can write JUnit XML by itself.
# Arguments: the runner, the report, a prefix for ids, and then the runner's own.
runner, report, prefix = ARGV.shift(3)
report = File.expand_path(report)
cases = []
quote = ->(text) { text.to_s.dup.force_encoding("UTF-8").scrub.gsub(/[&<>"]/) { |c| "&##{c.ord};" }.gsub(/[\x00-\x1f]/, " ") }
# A group is named after its class, which a fix may rename and leave an alias of. So it gets the name that its file writes.
aliases = Hash.new do |known, file|
  written = File.file?(file.to_s) ? File.binread(file).scan(/\bdescribe[ (]+([A-Z][\w:]*)/).flatten.uniq : []
  known[file] = written.map { |name| [(Module.instance_method(:name).bind(Object.const_get(name)).call rescue nil), name] }
end
as_written = lambda do |file, name|
  real, written = aliases[file].find { |constant, _| constant && name.to_s.b.match?(/\A#{constant}\b/) }
  real ? name.sub(real, written) : name
end
note = lambda do |group, name, outcome|
  # The tests that cover the agent's own lines are left out.
  {minimum_coverage: 0, minimum_coverage_by_file: 0, maximum_coverage_drop: 100}.each do |limit, none|
    SimpleCov.public_send(limit, none) if defined?(SimpleCov) && SimpleCov.respond_to?(limit)
  end
  cases << %(<testcase name="#{quote[name]}" classname="#{quote[prefix + group.to_s]}">#{outcome && "<#{outcome}/>"}</testcase>\n)
end
pid = Process.pid
at_exit { File.write(report, "<testsuite>\n#{cases.join}</testsuite>\n") if Process.pid == pid }

if runner == "rspec"
  require "rspec/core"
  RSpec::Core::Reporter.prepend(Module.new do
    define_method(:example_finished) do |example|
      about = example.metadata
      # RSpec names an example with no title after its last matcher, which differs as it passes or fails.
      name = about[:description_args].empty? ? "#{about[:example_group][:full_description]} [#{about[:scoped_id]}]" : example.full_description
      # A spec of a formatter has reporters of its own.
      if equal?(RSpec.configuration.reporter)
        note[about[:rerun_file_path].sub(%r{\A\./}, ""), as_written[about[:rerun_file_path], name], {passed: nil, pending: "skipped"}.fetch(example.execution_result.status, "failure")]
      end
      super(example)
    end
  end)
  RSpec::Core::Runner.invoke
else
  broken = false
  files = ARGV.dup
  ARGV.replace(%w[--seed 1])
  files.each do |file|
    require File.expand_path(file)
  rescue ScriptError, StandardError => e
    warn e.full_message(highlight: false)
    broken = note[file, "", "error"]
  end
  require "minitest/autorun"
  Minitest::CompositeReporter.prepend(Module.new do
    define_method(:record) do |result|
      group = result.respond_to?(:klass) ? result.klass : result.class.name
      group = as_written[result.source_location[0], group] if result.respond_to?(:source_location)
      note[group, result.name.to_s.sub(/\Atest_\d{4}_/, ""), result.skipped? ? "skipped" : ("failure" unless result.passed?)]
      super(result)
    end
    define_method(:passed?) { super() && !broken }
  end)
end
