package fair

import "slices"

// Flag is a doubt about what a task's score means.
type Flag string

// The flags.
const (
	// Unstated means that the tests demand what neither the instructions nor the subject give: a message, a format, a tag, a key, a number, a
	// signature or a class.
	Unstated Flag = "unstated"
	// Thin means that the instructions say too little to act on.
	Thin Flag = "thin"
	// GivesAway means that the instructions tell the cause or the fix, name a hidden test, or report on finished work.
	GivesAway Flag = "gives-fix-away"
	// WeakTests means that a solution that was spoilt on purpose still passes.
	WeakTests Flag = "weak-tests"
)

// Flags returns all flags, in the order in which they are shown.
func Flags() []Flag { return []Flag{Unstated, Thin, GivesAway, WeakTests} }

// Sorted returns the known flags among those given, each once and in order.
func Sorted(flags []Flag) (known []Flag) {
	for _, f := range Flags() {
		if slices.Contains(flags, f) {
			known = append(known, f)
		}
	}
	return known
}

// Explain says what a flag means.
func (f Flag) Explain() string {
	return map[Flag]string{
		Unstated:  "the tests demand what the instructions do not say",
		Thin:      "the instructions are too thin to act on",
		GivesAway: "the instructions give the fix away",
		WeakTests: "the tests let a wrong fix pass",
	}[f]
}
