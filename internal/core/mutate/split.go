package mutate

import (
	"slices"
	"strings"
)

// Split divides an edit in two. It returns before with only the changes to lines that touch some parts, and with only the others.
// Each part is a start and an end, in before or in after.
func Split(before, after string, inBefore, inAfter [][]int) (within, outside string) {
	old, now := cutLines(before, inBefore), cutLines(after, inAfter)
	var texts [2]strings.Builder
	write := func(l line, first, second bool) {
		for i, wanted := range []bool{first, second} {
			if wanted {
				texts[i].WriteString(l.text)
			}
		}
	}
	i, j := 0, 0
	for _, h := range append(Hunks(before, after), Hunk{Start: len(now)}) {
		for ; j < h.Start; i, j = i+1, j+1 {
			write(now[j], true, true)
		}
		removed, added := old[i:i+len(h.Removed)], now[j:j+len(h.Added)]
		i, j = i+len(removed), j+len(added)
		// Lines that take each other's place keep their order.
		for n := range max(len(removed), len(added)) {
			if n < len(removed) {
				write(removed[n], !removed[n].inPart, removed[n].inPart)
			}
			if n < len(added) {
				write(added[n], added[n].inPart, !added[n].inPart)
			}
		}
	}
	return texts[0].String(), texts[1].String()
}

type line struct {
	text   string
	inPart bool
}

func cutLines(text string, parts [][]int) (lines []line) {
	parts = slices.SortedFunc(slices.Values(parts), func(p, q []int) int { return p[0] - q[0] })
	at := 0
	for l := range strings.Lines(text) {
		for len(parts) > 0 && parts[0][1] <= at {
			parts = parts[1:]
		}
		inPart := len(parts) > 0 && parts[0][0] < at+len(l)
		lines, at = append(lines, line{strings.TrimSuffix(l, "\n") + "\n", inPart}), at+len(l)
	}
	return lines
}
