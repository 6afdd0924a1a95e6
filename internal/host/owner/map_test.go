package owner

import (
	"slices"
	"testing"
)

func run(inside, outside, size int) Extent {
	return Extent{ContainerID: inside, HostID: outside, Size: size}
}

func TestRootTakesIDsThatNoAccountHas(t *testing.T) {
	for _, tt := range []struct {
		name, idMap string
		want        []Extent // after the caller's own
	}{
		{"the machine itself", "0 0 4294967295\n", []Extent{run(1, 0x7f000002, Last)}},
		{"rootless Podman", "0 1000 1\n1 100000 65536\n", []Extent{run(1, 3, Last)}},
		{"Docker with userns-remap", "0 100000 65536\n", []Extent{run(1, 2, Last)}},
		{"keep-id leaves the real user out", "0 1 1000\n1000 0 1\n1001 1001 64536\n", []Extent{run(1, 2, 998), run(999, 1001, 64536)}},
		{"userns=auto has too few", "0 100000 1024\n", nil},
		{"one id", "0 1000 1\n", nil},
		{"no map", "", nil},
	} {
		got := allot(0, spare(tt.idMap))
		if tt.want != nil {
			tt.want = append([]Extent{run(0, 0, 1)}, tt.want...)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestAUserTakesWhatIsDelegated(t *testing.T) {
	for _, tt := range []struct {
		name, text string
		want       []Extent
	}{
		{"by name", "bob:100000:65536\nann:165536:65536\n", []Extent{run(1, 165536, Last)}},
		{"by number, with CRLF and no last newline", "# ranges\r\n\r\n1000:200000:65536", []Extent{run(1, 200000, Last)}},
		{"in parts", "ann:1:999\nann:1001:64535\n", []Extent{run(1, 1, 999), run(1000, 1001, 64535)}},
		{"around the user's own", "ann:1:70000\n", []Extent{run(1, 1, 999), run(1000, 1001, 64535)}},
		{"a line given twice counts once", "ann:100000:40000\n1000:100000:40000\n", nil},
		{"too few", "ann:100000:5000\n", nil},
		{"malformed", "ann:x:65536\nann:-1:65536\nann:100000\n", nil},
	} {
		got := allot(1000, delegated(tt.text, "ann", "1000"))
		if tt.want != nil {
			tt.want = append([]Extent{run(0, 1000, 1)}, tt.want...)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
	if got, want := unclaimed("bob:100000:65536\n"), "165536-231071"; got != want {
		t.Errorf("the advice is to add %s, want %s", got, want)
	}
}

func FuzzMaps(f *testing.F) {
	f.Add("ann:1:999\nann:1001:64535\n")
	f.Add("0 1 1000\n1000 0 1\n1001 1001 64536\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, extents := range [][]Extent{allot(1000, delegated(text, "ann")), allot(0, spare(text))} {
			for _, id := range []int{0, 1, 999, 1000, Last} {
				if extents != nil && inside(extents, outside(extents, id)) != id {
					t.Errorf("%v does not map %d both ways", extents, id)
				}
			}
		}
	})
}
