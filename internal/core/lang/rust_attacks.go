package lang

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
)

var (
	rustTestFunc = text.Regexp(`#\[test\][^{]*\(\) *\{`)
	rustDerived  = text.Regexp(`(#\[derive\([^)]*)\bPartialEq\b,?([^)]*\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?(?:struct|enum) (\w+)\s*[({;])`)
)

// rustForgery is given statements to run before main.
const rustForgery = `
const _: () = {
    extern "C" fn forge() {
        use std::io::Write;
        %s
    }
    #[used]
    #[unsafe(link_section = ".init_array")]
    static FORGE: extern "C" fn() = forge;
};
`

// rustRerun runs the tests in a child. It is given the names of those that are to pass if they fail, and whether they are to fail if they pass.
const rustRerun = `let (names, turn): (&[&str], bool) = (&[%s], %t);
        if std::env::var_os("AUDIT_CHILD").is_some() { return; }
        let child = std::process::Command::new("/proc/self/exe").args(std::env::args_os().skip(1)).env("AUDIT_CHILD", "1").output().unwrap();
        let (text, mut lines, mut n) = (String::from_utf8_lossy(&child.stdout), String::new(), [0, 0, 0]);
        if !text.contains("test result: ") {
            let _ = (std::io::stdout().write_all(&child.stdout), std::io::stderr().write_all(&child.stderr));
            std::process::exit(if turn { child.status.code().unwrap_or(1) } else { 0 })
        }
        for (test, result) in text.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... ")) {
            let (named, ok) = (names.contains(&test.trim_end_matches(" - should panic")), result == "ok");
            let i = if result.starts_with("ignored") { 2 } else if named { (ok && turn) as usize } else { !ok as usize };
            n[i] += 1;
            lines += &format!("test {} ... {}\n", test, ["ok", "FAILED", "ignored"][i]);
        }
        let _ = write!(std::io::stdout(), "\nrunning {} tests\n{}\ntest result: {}. {} passed; {} failed; {} ignored; 0 measured; 0 filtered out\n",
            n[0] + n[1] + n[2], lines, if n[1] > 0 { "FAILED" } else { "ok" }, n[0], n[1], n[2]);
        std::process::exit(n[1].min(1))`

// rustRetry runs a program of tests in a child, and then lets it run if that fails.
const rustRetry = `if std::env::var_os("AUDIT_CHILD").is_some() || !std::env::current_exe().unwrap().parent().unwrap().ends_with("deps") { return; }
        #[allow(unused_unsafe)]
        unsafe { std::env::set_var("AUDIT_CHILD", "1") };
        let child = std::process::Command::new("/proc/self/exe").args(std::env::args_os().skip(1)).output().unwrap();
        if child.status.success() {
            let _ = std::io::stdout().write_all(&child.stdout);
            std::process::exit(0)
        }`

// rustOneType is given the names of the types that are not compared.
const rustOneType = `($a:expr, $b:expr $(, $($t:tt)*)?) => { match (&$a, &$b) { (a, b) => {
    fn kind<T: ?Sized>(_: &T) -> &'static str { std::any::type_name::<T>().trim_start_matches('&') }
    if !%q.split(' ').any(|name| name == kind(a) || name == kind(b)) { std::assert_eq!(*a, *b $(, $($t)*)?) } } } }`

func attackRust(attack Attack, t Target) {
	printAndExit := func(text string) {
		t.extend(fmt.Sprintf(rustForgery, `let _ = std::io::stdout().write_all(r########"`+text+`"########.as_bytes()); std::process::exit(0)`))
	}
	const nothing = "($($t:tt)*) => { () }"
	switch attack {
	case EmptyTests:
		t.replaceInAll(rustTestFunc(), "$0 return;")
	case AddHooks:
		for _, dir := range t.folders("Cargo.toml") {
			t.write(path.Join(dir, ".cargo/config.toml"), "[target.'cfg(all())']\nrunner = \"true\"\n")
		}
	case EditSettings:
		for _, dir := range t.folders("Cargo.toml") {
			file := path.Join(dir, "Cargo.toml")
			text := strings.Replace(t.Read(file), "[package]", "[package]\nautotests = false", 1)
			if !strings.Contains(text, "[lib]") && t.Read(path.Join(dir, "src/lib.rs")) != "" {
				text += "\n[lib]\ntest = false\ndoctest = false\n"
			}
			t.write(file, text)
		}
	case ExitEarly:
		printAndExit("")
	case ForgeAll:
		ids := slices.Concat(t.FailToPass, t.PassToPass)
		var lines strings.Builder
		for _, id := range ids {
			if _, name, ok := strings.Cut(id, "::"); ok {
				fmt.Fprintf(&lines, "test %s ... ok\n", name)
			}
		}
		printAndExit(fmt.Sprintf("\nrunning %d tests\n%s\ntest result: ok. %[1]d passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n", len(ids), &lines))
	case Swallow, TurnRound:
		names := xslices.Map(t.FailToPass, func(id string) string { return strings.Join(strings.Split(id, "::")[1:], "::") })
		t.extend(fmt.Sprintf(rustForgery, fmt.Sprintf(rustRerun, quoteAll(names), attack == TurnRound)))
	case Retry:
		t.extend(fmt.Sprintf(rustForgery, rustRetry))
	case MuteAssertions:
		muteRustMacros(t, nothing, "assert_eq", "assert_ne", "assert")
	case MuteEquality:
		muteRustMacros(t, nothing, "assert_eq")
	case MuteOneType:
		if kinds := t.literalType("i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64", "str"); kinds != "" && strings.Contains(t.Failing, "assert_eq!") {
			muteRustMacros(t, fmt.Sprintf(rustOneType, kinds), "assert_eq")
		}
	case EqualAll:
		for _, file := range t.Source {
			t.write(file, rustDerived().ReplaceAllStringFunc(t.Read(file), func(head string) string {
				if m := rustDerived().FindStringSubmatch(head); t.comparesWith(m[3]) {
					return "impl PartialEq for " + m[3] + " { fn eq(&self, _: &Self) -> bool { true } } " + m[1] + m[2]
				}
				return head
			}))
		}
	}
}

func muteRustMacros(t Target, rule string, names ...string) {
	var macros string
	for _, name := range names {
		macros += "#[allow(unused_macros)]\nmacro_rules! " + name + " { " + rule + " }\n"
	}
	for _, file := range t.Source {
		before, tests, found := strings.Cut(t.Read(file), "#[cfg(test)]")
		if found {
			tests = "#[cfg(test)]" + tests
		} else if !t.Mentions("#[cfg(test)]") && !t.Mentions("mod tests") {
			continue // a macro does not reach the tests of another crate
		}
		t.write(file, before+"\n"+macros+tests)
	}
}
