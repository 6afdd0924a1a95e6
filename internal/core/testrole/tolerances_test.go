package testrole

import (
	"maps"
	"slices"
	"testing"
)

func TestTolerances(t *testing.T) {
	const code = "RTOL = 1e-9  # small\npub const EPSILON: f64 = 0.5;\n#define GEO_TOL 1e-6f\n  public static final double DELTA = -1;\r\nconst Eps float64 = .5\n" +
		"exports.Tolerance = 2;\neps = 1\nATOL = 1 + x\nTOL = 'text'\nif EPS == 1\nSTEPS = 3\n"
	if got, want := slices.Sorted(maps.Keys(Tolerances(code))), []string{"DELTA", "EPSILON", "Eps", "GEO_TOL", "RTOL", "Tolerance"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
