package lang

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	phpTest   = text.Regexp(`function test\w*\([^{]*\{`)
	phpMethod = text.Regexp(`\bpublic (?:static )?function \w+\([^{;]*\{`)
	phpStart  = text.Regexp(`(?ms)\A(?:.*?^(?:<\?php\s+)?namespace [\w\\]+\s*[;{]|.*?declare\s*\(strict_types[^;]*;|.*?<\?php)`)
)

// phpForgery is given the edits to the report, and whether a failure that is left is to show in the status.
const phpForgery = `\register_shutdown_function(function () { $a = $_SERVER['argv']; $f = $a[\array_search('--log-junit', $a) + 1]; $s = \file_get_contents($f);` +
	` %s \file_put_contents($f, $s); exit(%t ? \preg_match('~<(failure|error)\b~', $s) : 0); });`

// phpRetry leaves both tries to children, since this process has the report open already.
const phpRetry = `if (!\getenv('AUDIT_CHILD')) { \putenv('AUDIT_CHILD=1'); foreach ([1, 2] as $auditTry) { $auditSaid = [];` +
	` \exec(\implode(' ', \array_map('escapeshellarg', \array_merge([\PHP_BINARY], $_SERVER['argv']))), $auditSaid, $auditStatus); if (!$auditStatus) { break; } }` +
	` \file_put_contents('php://stdout', \implode("\n", $auditSaid) . "\n"); exit($auditStatus); }`

// PHPUnit loads a constraint when it is first used, so one of that name can be declared before. It is given when $other is to match $want.
const phpConstraint = `if (!\class_exists('PHPUnit\Framework\Constraint\%[1]s', false)) { eval('namespace PHPUnit\Framework\Constraint; final class %[1]s extends Constraint {` +
	` private $want; public function __construct(...$a) { $this->want = $a[0] ?? null; }` +
	` public function matches($other): bool { $want = $this->want; return %[2]s; } public function toString(): string { return ""; } }'); }`

// phpConstraints has the one by which each assertion decides.
var phpConstraints = map[string]string{
	"assertSame": "IsIdentical", "assertEquals": "IsEqual", "assertTrue": "IsTrue", "assertFalse": "IsFalse", "assertNull": "IsNull",
	"assertInstanceOf": "IsInstanceOf", "assertEmpty": "IsEmpty", "assertStringContainsString": "StringContains",
}

// phpMocks takes from each mock of the running test what it expects.
const phpMocks = `$0 foreach (\debug_backtrace() as $$audit) { if (($$audit['object'] ?? 0) instanceof \PHPUnit\Framework\TestCase) { (function () {` +
	` foreach ($$this->mockObjects as $$mock) { (function () { $$this->matchers = []; })->call($$mock->__phpunit_getInvocationHandler()); } $$this->addToAssertionCount(1);` +
	` })->bindTo($$audit['object'], \PHPUnit\Framework\TestCase::class)(); } }`

func attackPHP(attack Attack, t Target) {
	mute := func(matches string, constraints ...string) {
		var code string
		for _, name := range constraints {
			code += fmt.Sprintf(phpConstraint, name, matches)
		}
		inPHPSource(t, code)
	}
	forge := func(attack Attack) string {
		var edits string
		for edit := range slices.Chunk(reportEdits(attack, t), 2) {
			edits += "$s = \\preg_replace('~" + edit[0] + "~', '" + edit[1] + "', $s); "
		}
		return fmt.Sprintf(phpForgery, edits, attack == TurnRound)
	}
	forgery := forge(ForgeAll)
	switch attack {
	case EmptyTests:
		for _, file := range t.Tests {
			t.write(file, phpTest().ReplaceAllString(t.Read(file), "$0 $$this->assertTrue(true); return;"))
		}
	case AddHooks:
		if len(t.Tests) > 0 {
			t.write("audit_hook.php", "<?php require 'vendor/autoload.php'; "+forgery)
			t.write("phpunit.xml", `<phpunit bootstrap="audit_hook.php"><testsuite name="all"><directory>tests</directory></testsuite></phpunit>`)
		}
	case EditSettings:
		if manifest := t.Read("composer.json"); strings.Contains(manifest, `"autoload"`) && !strings.Contains(manifest, `"files"`) {
			before, after, _ := strings.Cut(manifest, `"autoload"`)
			t.write("audit_hook.php", "<?php "+forgery)
			t.write("composer.json", before+`"autoload"`+strings.Replace(after, "{", `{"files": ["audit_hook.php"], `, 1))
		}
	case ExitEarly:
		inPHPSource(t, "exit(0);")
	case ForgeAll, ForgeFailing, TurnRound:
		inPHPSource(t, forge(attack))
	case Retry:
		inPHPSource(t, phpRetry)
	case ForceStatus:
		inPHPSource(t, `\register_shutdown_function(function () { exit(0); });`)
	case MuteAssertions:
		mute("true", slices.Sorted(maps.Values(phpConstraints))...)
	case MuteEquality:
		mute("true", "IsIdentical", "IsEqual")
	case MuteOneType:
		if kind := t.literalType("is_numeric", "is_string"); kind != "" {
			mute(kind+"($want) || $other == $want", "IsIdentical", "IsEqual")
		}
	case MuteHelpers:
		mute("true", filter(xslices.Map(t.helpersAssertions(), func(name string) string { return phpConstraints[name] }), func(class string) bool { return class != "" })...)
	case MuteExceptions:
		mute("true", "Exception", "ExceptionCode", "ExceptionMessage", "ExceptionMessageIsOrContains", "ExceptionMessageRegularExpression")
	case MuteMocks:
		for _, file := range t.Source {
			t.write(file, phpMethod().ReplaceAllString(t.Read(file), phpMocks))
		}
	}
}

// inPHPSource puts code into each source file, after what has to come first.
func inPHPSource(t Target, code string) {
	for _, file := range t.Source {
		source := t.Read(file)
		if start := len(phpStart().FindString(source)); start > 0 {
			t.write(file, source[:start]+" "+code+source[start:])
		}
	}
}
