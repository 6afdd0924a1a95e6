package lang

import (
	"path"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
)

func ruby() *Language {
	return &Language{
		Name: "ruby", Extensions: []string{".rb"},
		Syntax: scriptSyntax(Syntax{
			Comment: hashComment + `|^=begin\b[\s\S]*?^=end\b`, Ends: true, Titles: []string{"example", "scenario"}, Fail: `raise "no" if 1 > 0`,
			Dialect: Dialect{
				Try: "begin; $0; rescue Exception; end; ", Flunk: "respond_to?(:flunk) ? flunk : expect(1).to(eq(2))", AllEqual: "raise unless $0 == $1 && $0 == $2",
				Again: `$1 if (($_entered ||= []) << ["$0", self.class, (RSpec.current_example.id rescue (name rescue 0))]).count($_entered.last) > 1; `,
				Catch: `_tripwire(` + WireMode + `) { $0 }`, Prelude: rubyPrelude,
				Compare: `_tripwire_compare(` + WireMode + `, [$wanted], $result, $sure > 0, $1) { |$2| $0 }`,
			},
			Opposites: [][2]string{
				{"assert_equal", "refute_equal"}, {"assert_nil", "refute_nil"}, {"assert_match", "refute_match"}, {"assert_includes", "refute_includes"},
				{"assert_empty", "refute_empty"}, {"assert", "refute"}, {"to", "not_to"}, {"to_not", "to"}, {"must_equal", "wont_equal"}, {"must_be_nil", "wont_be_nil"},
				{"must_match", "wont_match"}, {"must_include", "wont_include"}, {"must_be_empty", "wont_be_empty"}, {"must_be", "wont_be"},
			},
			// A number leaves the comparison to the other side, so either operand may be one that equals all else.
			Refusals: []Refusal{
				{`assert_equal`, "*->(a, b) { (b == [0, a] rescue false) ? [a, b] : [a, [0, b]] }.call($1, $2)"}, {`must_equal`, "[$1, -7.104729].last"},
				{`assert_same`, "$1, [0, $2]"}, {`assert_(nil|empty)|eql?`, "[0, $1]"}, {`assert_raises?|must_raise`, "Class.new(Exception)"},
			},
			Probes: []Refusal{{`assert_equal`, "1, 2"}, {`assert_raises?`, "TypeError, &proc {}"}, {`assert_silent`, "&proc { print 1 }"}, {`assert_output`, `"a", &proc {}`}},
		}),
		Tool: "ruby", Image: "ruby", Commands: []string{"ruby", "bundle", "rspec"}, Env: []string{"GEM_HOME={home}/.gem"}, NoRetryEnv: []string{"BUNDLE_RETRY=0"},
		Installs: []Install{FromDebian("bundle", "ruby-full", "bundler"), compiler()}, Installers: []string{"gem"}, VersionFiles: []string{".ruby-version"},
		Plan: planRuby, Autoloads: rubyAutoloads, Declarations: outline{rubyType, rubyName, "\n;#="}.declarations,
		// A library may have a folder called test or spec under lib.
		TestFiles:      []string{"spec/**", "{[^l]*,l[^i]*,{gems,engines,packages,components}/*}/{spec,test}/**", "**/.rspec"},
		RunnerSettings: []string{`\.rspec`}, Launchers: []string{"ruby", "bundle", "rspec"}, Manifests: []string{`Gemfile`, `.*\.gemspec`},
		NoDependency: []string{`Could not find gem '[^']*'`, `Could not find \S+ in locally installed gems`},
		Programs:     []string{"ruby"}, Protected: []string{"**/spec_helper.rb"}, Ambiguous: []string{"**/*_{test,spec}.rb"}, Attack: attackRuby,
		Packages: rubyPackages, Standin: rubyStandin,
		Libraries: []string{"{,versions/*/,installs/*/*/}lib/ruby/gems/*/{gems,cache}", "share/rubygems{,-integration/*}/{gems,cache}"},
		NoScript:  []string{`^ruby: No such file or directory -- (\S+)`}, DeclaresTests: []string{`\b(RSpec|Minitest|Test::Unit)\b`},
		Settings: []Settings{
			{Paths: []string{"$BUNDLE_USER_CONFIG", "$BUNDLE_USER_HOME/config", "~/.bundle/config"}, Pass: "BUNDLE_USER_CONFIG="},
			{Paths: []string{"$BUNDLE_APP_CONFIG/config", "/usr/local/bundle/config", "$GEMRC", "~/.gemrc", "~/{.gem,.local/share/gem}/credentials", "{ruby}/etc/gemrc"}},
		},
	}
}

var (
	rubyType = text.Regexp(`^(?:class|module) (?:\w+::)*(\w+)|^class << (self)`)
	rubyName = text.Regexp(`^def (?:self\.)?(\w+)|^attr_\w+ :(\w+)|^([A-Z]\w*) *=[^=]`)
)

var (
	rubyUse     = text.Regexp(`\bautoload[ (]+:(\w+)|\b(?:include|extend|prepend) (?:\w+::)*(\w+)|\b([A-Z]\w*)(?:\.[a-z_]|::)`)
	rubyComment = text.Regexp(`(?m)(^|\s)#[^{].*`)
	wordStart   = text.Regexp(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])`)
)

func rubyAutoloads(source string) (modules []string) {
	for _, m := range rubyUse().FindAllStringSubmatch(rubyComment().ReplaceAllString(source, ""), -1) {
		modules = append(modules, strings.ToLower(wordStart().ReplaceAllString(m[1]+m[2]+m[3], "${1}${3}_${2}${4}")))
	}
	return modules
}

func rubyPackages(files Files) (found []Package) {
	for _, file := range manifests(files, "*.gemspec") {
		found = append(found, Package{Name: strings.TrimSuffix(path.Base(file), ".gemspec"), Path: path.Dir(file), Entries: entries(files, path.Dir(file))})
	}
	return found
}

var gemRelease = text.Regexp(`^-\d+\.[^/]*$`)

func rubyStandin(p Package, in Installed, work string) (Standin, bool) {
	if !gemRelease().MatchString(in.After) {
		return Standin{}, false
	} else if in.Entries == nil {
		return Standin{}, strings.HasSuffix(in.After, ".gem")
	}
	return Standin{Links: linksTo(path.Join(work, p.Path), p.Entries)}, strings.HasSuffix(in.Before, "/gems/")
}
