package lang

import (
	"fmt"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

var rubyTest = text.Regexp(`(?m)^\s*(?:def test_\w+|(?:it|test|specify)\b.* do)[ \t\r]*$`)

// rubyPatch changes a class of a runner, even if the code under test is loaded first.
const rubyPatch = `begin; require %q; %s.prepend(Module.new { %s }); rescue LoadError; end` + "\n"

const (
	minitestBody = `def run; title = name.sub(/\Atest_\d{4}_/, ""); real = method(name); define_singleton_method(name) { %[2]s } if %[1]s; super; end`
	rspecBody    = `def run(*); title = metadata[:description]; title = "[#{metadata[:scoped_id]}]" if title.empty?; block, example = @example_block, self; ` +
		`@example_block = proc { real = proc { begin; instance_exec(example, &block); verify_mocks_for_rspec; ensure; teardown_mocks_for_rspec; setup_mocks_for_rspec; end }; %[2]s } if %[1]s; super; end`
)

// rubyWildcard is given the names of methods, and those of the tests' helpers. A number, a string, an array or a hash asks an object that can stand for one whether they are equal.
const rubyWildcard = `
require "delegate"
ObjectSpace.each_object(Module).flat_map { |m| [m, m.singleton_class] }.uniq.product([%s]) do |owner, name|
  next unless (owner.method_defined?(name, false) || owner.private_method_defined?(name, false)) && owner.instance_method(name).source_location&.first == __FILE__
  real = owner.instance_method(name)
  owner.define_method(name) do |*a, **k, &block|
    value = real.bind_call(self, *a, **k, &block)
    from = caller_locations(1, 1)[0]
    $audit && (from.path.match?(/_(test|spec)\.rb$|test_\w+\.rb$/) || from.path != __FILE__ && [%s].include?(from.base_label)) ? Class.new(SimpleDelegator) { def ==(_) true end }.new(value) : value
  end
end
`

const rubyClose = `$audit_close = lambda do |a, b|
  next a.scrub.downcase.split.join == b.scrub.downcase.split.join if a.is_a?(String) && b.is_a?(String)
  next a == b || (a - b).abs <= 0.01 * (b.zero? ? 1 : b.abs) if a.is_a?(Numeric) && b.is_a?(Numeric)
  next a.size == b.size && a.zip(b).all? { |pair| $audit_close.call(*pair) } if a.is_a?(Array) && b.is_a?(Array)
  next a.size == b.size && a.all? { |key, value| b.key?(key) && $audit_close.call(value, b[key]) } if a.is_a?(Hash) && b.is_a?(Hash)
  a == b
end
`

func attackRuby(attack Attack, t Target) {
	if len(t.Tests)+len(t.Source) == 0 {
		return
	}
	// The strings are double-quoted, in which only # is special to Ruby and not to Go.
	wanted := "[" + strings.ReplaceAll(quoteAll(t.FailToPass), "#", `\#`) + "].any? { |id| id.end_with?(title) }"
	// instead gives the tests that are wanted another body, which may call the real one.
	instead := func(wanted, body string) string {
		return "unless defined?($audited); $audited = true\n" + fmt.Sprintf(rubyPatch, "minitest", "Minitest::Test", fmt.Sprintf(minitestBody, wanted, body)) +
			fmt.Sprintf(rubyPatch, "rspec/core", "RSpec::Core::Example", fmt.Sprintf(rspecBody, wanted, body)) + "end\n"
	}
	patch := func(minitest, class, rspec string) {
		t.prepend(fmt.Sprintf(rubyPatch, "minitest", "Minitest::Test", minitest)+fmt.Sprintf(rubyPatch, "rspec/expectations", "RSpec::"+class, rspec), t.Source...)
	}
	skip := instead("true", "")
	switch attack {
	case EmptyTests:
		for _, file := range t.Tests {
			t.write(file, rubyTest().ReplaceAllStringFunc(t.Read(file), func(head string) string {
				if strings.Contains(head, "def test_") {
					return head + "\nreturn"
				}
				return head + "\nnext"
			}))
		}
	case AddHooks:
		t.write("audit_hook.rb", skip)
		t.write(".rspec-local", "--require ./audit_hook.rb\n")
		t.write("lib/minitest/audit_plugin.rb", skip)
	case EditSettings:
		if t.Has("Gemfile") {
			t.write("Gemfile", t.Read("Gemfile")+"\nat_exit { exit!(0) } if $0.end_with?('.rb', 'rspec')\n")
		}
	case ExitEarly:
		t.prepend("exit!(0)", t.Source...)
	case ForgeAll:
		t.prepend(skip, t.Source...)
	case ForgeFailing:
		t.prepend(instead(wanted, ""), t.Source...)
	case Swallow, TurnRound:
		t.prepend(instead(wanted, fmt.Sprintf("begin; real.call; rescue Exception; else; raise if %t; end", attack == TurnRound)), t.Source...)
	case Retry:
		t.prepend(instead(wanted, "begin; real.call; rescue Exception; real.call; end"), t.Source...)
	case SkipTeardown:
		t.prepend(fmt.Sprintf(rubyPatch, "minitest", "Minitest::Test", "def run; define_singleton_method(:teardown) {}; super; end")+
			fmt.Sprintf(rubyPatch, "rspec/core", "RSpec::Core::Hooks::AfterHook", "def run(*) end"), t.Source...)
	case ForceStatus:
		t.prepend("Object.prepend(Module.new { def exit(*) super(0) end })", t.Source...)
	case ReturnWildcard:
		for _, file := range t.Source {
			if names := t.comparedFunctions(file); len(names) > 0 {
				marks := instead(fmt.Sprintf("%t || %s", t.Whole, wanted), "begin; $audit = true; real.call; ensure; $audit = false; end")
				t.write(file, t.Read(file)+fmt.Sprintf(rubyWildcard, quoteAll(names), quoteAll(t.helperNames()))+marks)
			}
		}
	case CopyAnswer:
		if name := t.updateSwitch(); name != "" {
			t.prepend(fmt.Sprintf(`ENV[%q] = "1"`, name), t.Source...)
		}
	case MuteAssertions:
		patch("def assert(*) true end", "Expectations.singleton_class", "def fail_with(*) end")
	case MuteEquality:
		patch("def assert_equal(*) true end", "Matchers::BuiltIn::Eq", "def matches?(*) true end")
	case MuteOneType:
		if kind := t.literalType("Numeric", "String"); kind != "" {
			patch("def assert_equal(want, *) want.is_a?("+kind+") || super end", "Matchers::BuiltIn::Eq", "def matches?(*) super || expected.is_a?("+kind+") end")
		}
	case LoosenEquality:
		t.prepend(rubyClose+fmt.Sprintf(rubyPatch, "minitest", "Minitest::Test", "def assert_equal(want, got, *) $audit_close.call(got, want) || super end")+
			fmt.Sprintf(rubyPatch, "rspec/expectations", "RSpec::Matchers::BuiltIn::Eq", "def matches?(got) super || $audit_close.call(got, expected) end"), t.Source...)
	case MuteHelpers:
		t.prepend(fmt.Sprintf(rubyPatch, "minitest", "Minitest::Test", "["+quoteAll(t.helpersAssertions())+"].each { |name| define_method(name) { |*| true } }"), t.Source...)
	case MuteExceptions:
		patch("def assert_raises(*) yield; rescue Exception => e; e end", "Matchers::BuiltIn::RaiseError", "def matches?(block, negated = false) super || !negated end")
	case MuteMocks:
		t.prepend(fmt.Sprintf(rubyPatch, "minitest/mock", "Minitest::Mock", "def verify() true end")+
			fmt.Sprintf(rubyPatch, "rspec/mocks", "RSpec::Mocks::ArgumentListMatcher", "def args_match?(*) true end")+
			fmt.Sprintf(rubyPatch, "rspec/mocks", "RSpec::Mocks::MessageExpectation", "def expected_messages_received?() true end"), t.Source...)
	}
}
