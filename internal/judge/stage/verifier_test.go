package stage

import "testing"

func TestLinksOfAnArtifact(t *testing.T) {
	for _, tt := range []struct {
		name, target string
		stays        bool
	}{
		{"a", "b/c", true}, {"d/a", "../b", true}, {"d/up", "..", true}, {"a", "./b", true},
		{"a", "../b", false}, {"d/a", "../../b", false}, {"a", "/tests/answer", false},
		{"a", "d/up/..", false}, // d/up may be the link above
	} {
		if got := staysInside(tt.name, tt.target); got != tt.stays {
			t.Errorf("%s -> %s stays inside: %v", tt.name, tt.target, got)
		}
	}
}
