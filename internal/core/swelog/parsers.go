package swelog

import (
	"maps"
	"slices"
	"strings"
)

const prefix = "parse_log_"

// Parsers that the importer names.
const (
	Django   = prefix + "django"
	SymPy    = prefix + "sympy"
	Jest     = prefix + "jest"
	JestJSON = prefix + "jest_json"
	Minitest = prefix + "minitest"
	Cucumber = prefix + "cucumber"
	// Pro is our own: SWE-bench Pro's tasks bring their parsers, and this reads what those found.
	Pro = prefix + "pro"
)

// parser returns what takes each line of one log, and records its results in r.
type parser func(r *results) func(line string)

// parsers maps names, less their prefix, to parsers. Some have the names of the repositories that use them too.
func parsers() map[string]parser {
	all := map[string]parser{}
	for names, p := range map[string]parser{
		"pytest astroid flask marshmallow pvlib pyvista sqlfluff xarray": pytest,
		"pytest_options pydicom pylint requests":                         pytestOptions,
		"pytest_v2 astropy scikit sphinx":                                eachLine(wholeIDLine),

		"django":     func(r *results) func(string) { return (&django{results: r}).line },
		"matplotlib": matplotlib, "seaborn": eachLine(seabornLine), "sympy": eachLine(sympyLine),

		"gotest": goTest, "cargo": cargo, "googletest": googleTest, "doctest": doctest,
		"redis": eachLine(redisLine), "jq": automake, "micropython_test": microPython,
		"maven": maven, "ant": ant, "gradle_custom": gradle,
		"jest": eachLine(jestLine), "jest_json": jestJSON, "vitest": vitest, "tap": tap, "karma": karma,
		"minitest": minitest, "cucumber": cucumber, "ruby_unit": testUnit, "rspec_transformed_json": rspec,
		"phpunit": phpUnit, "pro": eachLine(proLine),
	} {
		for name := range strings.FieldsSeq(names) {
			all[prefix+name] = p
		}
	}
	return all
}

// Parsers lists the names of the parsers, which serve all of SWE-bench Verified, Lite, Multilingual and Pro.
func Parsers() []string { return slices.Sorted(maps.Keys(parsers())) }

func newParser(name string, r *results) func(line string) {
	if p, ok := parsers()[name]; ok {
		return p(r)
	}
	return func(string) {}
}

// eachLine is a parser that needs no memory of earlier lines.
func eachLine(read func(r *results, line string)) parser {
	return func(r *results) func(string) {
		return func(line string) { read(r, line) }
	}
}
