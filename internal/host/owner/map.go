package owner

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Map says which ids of the machine stand for an image's, from 0 to [Last].
type Map struct{ UIDs, GIDs []Extent }

// String names the map. Files that were given owners under another have the wrong ones.
func (m *Map) String() string { return fmt.Sprint(m.UIDs, m.GIDs) }

// inside returns the image's id for one of the machine's, or 0.
func inside(extents []Extent, id int) int {
	for _, e := range extents {
		if id >= e.HostID && id < e.HostID+e.Size {
			return e.ContainerID + id - e.HostID
		}
	}
	return 0
}

// outside returns the machine's id for one of an image's. An id past [Last] is nobody's.
func outside(extents []Extent, id int) int {
	for _, e := range extents {
		if id >= e.ContainerID && id < e.ContainerID+e.Size {
			return e.HostID + id - e.ContainerID
		}
	}
	return outside(extents, Last)
}

// span is the ids from first up to, and without, end.
type span struct{ first, end int }

// allot maps 0 to own and the rest to the first ids of spans, or returns nil if they are too few.
func allot(own int, spans []span) []Extent {
	extents, next := []Extent{{HostID: own, Size: 1}}, 1
	for _, s := range spans {
		for _, part := range []span{{s.first, min(s.end, own)}, {max(s.first, own+1), s.end}} {
			overlaps := func(e Extent) bool { return part.first < e.HostID+e.Size && e.HostID < part.end }
			if size := min(part.end-part.first, Last+1-next); size > 0 && !slices.ContainsFunc(extents, overlaps) {
				extents, next = append(extents, Extent{ContainerID: next, HostID: part.first, Size: size}), next+size
			}
		}
	}
	if next <= Last {
		return nil
	}
	return extents
}

// delegated returns what the text of /etc/subuid or /etc/subgid gives to a user with one of these names, or with none given, to anyone.
func delegated(text string, names ...string) (spans []span) {
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 3 || len(names) > 0 && !slices.Contains(names, fields[0]) {
			continue
		}
		first, noFirst := strconv.ParseUint(fields[1], 10, 32)
		count, noCount := strconv.ParseUint(fields[2], 10, 32)
		if noFirst == nil && noCount == nil {
			spans = append(spans, span{int(first), int(first + count)})
		}
	}
	return spans
}

// unclaimed returns a range that lies above all those in such a text, as usermod takes it.
func unclaimed(text string) string {
	first := 100_000
	for _, s := range delegated(text) {
		first = max(first, s.end)
	}
	return fmt.Sprintf("%d-%d", first, first+65535)
}

// ceiling ends the ids that root takes. The block under it lies above those that
// useradd, systemd and directory services give out, and below 2³¹, which some programs take for negative.
const ceiling = 0x7f010000

// spare returns the highest ids that root can give away, from the text of its own uid_map or gid_map.
// An id that is mapped alone is some real user of the machine around a container.
func spare(idMap string) (spans []span) {
	for line := range strings.Lines(idMap) {
		var first, outer, count int
		if _, err := fmt.Sscan(line, &first, &outer, &count); err == nil && count > 1 && first < ceiling {
			spans = append(spans, span{max(first, 1), min(first+count, ceiling)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(b.first, a.first) })
	wanted := Last
	for i := range spans {
		s := &spans[i]
		s.first = max(s.first, s.end-wanted)
		wanted -= s.end - s.first
	}
	slices.Reverse(spans)
	return spans
}
