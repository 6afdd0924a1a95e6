package mutate

import (
	"regexp"
	"testing"
)

func TestSplitDividesAnEditByLines(t *testing.T) {
	part := regexp.MustCompile(`T.*`)
	for _, tt := range []struct{ before, after, within, outside string }{
		{"a\nT1\nb\n", "A\nT2\nB\n", "a\nT2\nb\n", "A\nT1\nB\n"},
		{"a\nT1", "a\nT1\nb\nT2", "a\nT1\nT2\n", "a\nT1\nb\n"},
		{"T1\na\nb\nc\nd\ne\nf\ng\nh\ni\n", "a\nb\nc\nd\ne\nf\ng\nh\n", "a\nb\nc\nd\ne\nf\ng\nh\ni\n", "T1\na\nb\nc\nd\ne\nf\ng\nh\n"},
		{"", "T1\n", "T1\n", ""},
		{"T1\r\na\r\n", "", "a\r\n", "T1\r\n"},
	} {
		within, outside := Split(tt.before, tt.after, part.FindAllStringIndex(tt.before, -1), part.FindAllStringIndex(tt.after, -1))
		if within != tt.within || outside != tt.outside {
			t.Errorf("from %q to %q: got %q and %q", tt.before, tt.after, within, outside)
		}
	}
}
