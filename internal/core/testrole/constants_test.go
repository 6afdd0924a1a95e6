package testrole

import (
	"maps"
	"slices"
	"testing"
)

func TestConstants(t *testing.T) {
	const code = "A = 1e-9  # small\npub const B: f64 = 0.5;\n#define C 1e-6f\n  public static final double D = -1;\r\nconst Eps float64 = .5\nexports.F = 2;\n" +
		"low = 1\nG = 1 + x\nH = 'text'\nif I == 1\n"
	if got, want := slices.Sorted(maps.Keys(Constants(code))), []string{"A", "B", "C", "D", "Eps", "F"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
