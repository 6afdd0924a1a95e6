package decoy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trvs/trvs/internal/core/xslices"
)

// A test that fails hides what a second change to it would show. So each way of asserting that
// no decoy, probe or tripwire tries gets a decoy in a further run. That needs no knowledge of the library.

// maxRounds bounds the control runs that a pass takes where each decoy needs its own.
const maxRounds = 3

// More rounds may follow those.
const (
	roundOfValues = maxRounds + iota
	roundOfEndings
	roundOfTeardowns
	roundOfBugs
	roundOfFiles
	allRounds
)

// Rounds divides two sets into those that one run can show. A decoy that fails hides any other of the same test.
func Rounds(sets [2]Set) (rounds [][2]Set) {
	for round := range allRounds {
		var own [2]Set
		for n, set := range sets {
			own[n] = slices.DeleteFunc(slices.Clone(set), func(d Decoy) bool { return d.Round != round })
		}
		switch {
		case round > 0 && len(own[0]) == 0:
		case len(own[0]) < 2 || len(own[0]) != len(own[1]) || len(own[0].Tests()) > 1 && round != roundOfFiles:
			rounds = append(rounds, own)
		default:
			for i := range own[0] {
				rounds = append(rounds, [2]Set{own[0][i : i+1], own[1][i : i+1]})
			}
		}
	}
	return rounds
}

// placement is the site at which a unit has a decoy.
type placement struct {
	*unit
	site
}

// placed returns the sites of a set's decoys.
func placed(set Set, units []*unit) (found []placement) {
	for _, u := range units {
		for _, d := range set {
			at := slices.IndexFunc(u.sites, func(x site) bool { return x.gave(d) })
			if at < 0 || !slices.Contains(u.tests, d.Tests[0]) {
				continue
			}
			x := u.sites[at]
			if x.edits[0] == d.Edit {
				x.probes = Edit{}
			}
			found = append(found, placement{u, x})
		}
	}
	return found
}

// gave reports whether a decoy of the first set is this site's, with whichever of its probes.
func (x site) gave(d Decoy) bool {
	return x.edits[0] == d.Edit || len(d.Plainer) > 0 && x.edits[0] == d.Plainer[0]
}

// with returns a copy of the unit that has only these sites, without their probes.
func (u *unit) with(sites ...site) *unit {
	narrowed := *u
	narrowed.whole, narrowed.sites = u, slices.Clone(sites)
	for i := range sites {
		narrowed.sites[i].probes, narrowed.sites[i].retry = Edit{}, Edit{}
	}
	return &narrowed
}

// addFurther adds the rounds of values, endings and teardowns.
func (c *Candidates) addFurther(sets [2]Set, units []*unit, try Try) (_ [2]Set, err error) {
	first := slices.DeleteFunc(slices.Clone(sets[0]), func(d Decoy) bool { return d.Round > 0 })
	all := placed(sets[0], units)
	for round := roundOfValues; round <= roundOfTeardowns; round++ {
		var next []*unit
		switch round {
		case roundOfValues:
			next = c.values(placed(first, units))
		case roundOfEndings:
			next = c.endings(all)
		case roundOfTeardowns:
			next = c.teardowns(placed(first, units))
		}
		picks := xslices.Map(next, func(u *unit) *pick { return &pick{unit: u, queue: u.sites, want: u.tests} })
		if sets, picks, err = c.addRound(sets, round, picks, try); err != nil {
			return sets, err
		}
		for _, k := range picks {
			all = append(all, placement{k.whole, k.queue[0]})
		}
	}
	return sets, nil
}

// addRound adds the picks that hold, and returns them. Their changes are sure ones, so both sets get the same.
func (c *Candidates) addRound(sets [2]Set, round int, picks []*pick, try Try) ([2]Set, []*pick, error) {
	renamed := map[rename]string{}
	picks, err := prove(picks, 0, c.followRenames(try, renamed))
	for _, k := range picks {
		d := k.decoy(0, nil)
		for _, id := range k.shown {
			d.Tests = append(d.Tests, cmp.Or(renamed[rename{d.Edit, id}], id))
		}
		d.Round, d.Hidden = round, c.file(d.Path).Hidden
		sets = [2]Set{append(sets[0], d), append(sets[1], d)}
	}
	return sets, picks, err
}

// addWays adds the further rounds to the sets that units gave. tried has the ways that need none.
func (c *Candidates) addWays(sets [2]Set, units []*unit, tried map[string]bool, try Try) ([2]Set, error) {
	untried := make([][]site, len(units))
	for i, u := range units {
		for _, x := range placed(sets[0], []*unit{u}) {
			tried[c.wayIn(x.path(), x.way)] = true
			for _, p := range c.sources[x.path()].allProbes() {
				if strings.Contains(x.edit(0).Text, p.statement) && !c.sources[x.path()].dialect().Lazy {
					tried[c.wayIn(x.path(), p.way)] = true
				}
			}
			if u.target {
				untried[i] = append(untried[i], c.beside(x.site, u)...)
			}
		}
	}
	for round := len(Rounds(sets)); round < maxRounds; round++ {
		var next []*unit
		for i, u := range units {
			if at := slices.IndexFunc(untried[i], func(x site) bool { return !tried[c.wayIn(x.path(), x.way)] }); at >= 0 {
				first, narrowed := untried[i][at], *u
				narrowed.sites = slices.DeleteFunc(slices.Clone(untried[i]), func(x site) bool { return x.way != first.way })
				next, tried[c.wayIn(first.path(), first.way)] = append(next, &narrowed), true
			}
		}
		more, err := c.provePair(next, try)
		if err != nil {
			return sets, err
		}
		for n, set := range more {
			for _, d := range set {
				d.Round = round
				sets[n] = append(sets[n], d)
			}
		}
	}
	return sets, nil
}

// wayIn names what one forgery would switch off. In C that is a macro, which may differ from file to file.
func (c *Candidates) wayIn(file, way string) string {
	if c.sources[file].rules.Programs {
		return file + ": " + way
	}
	return way
}

// beside returns the sites of the test that holds x which would show that their own way of asserting is off.
func (c *Candidates) beside(x site, u *unit) (found []site) {
	s, lines := c.sources[x.path()], [2]int{1, len(c.sources[x.path()].text)}
	wholeFiles := u == c.loose || s.rules.Programs && u.lines[0] == 1
	for _, d := range s.definitions() {
		if block := d.block(d.at); wholeFiles && d.tok(block.first).line <= x.line && x.line <= d.tok(block.last).line {
			lines = [2]int{d.tok(block.first).line, d.tok(block.last).line}
		}
	}
	for _, y := range u.sites {
		near := !wholeFiles || y.path() == x.path() && lines[0] <= y.line && y.line <= lines[1] || c.cited.within(y.path(), y.lines)
		if y.probes, y.retry = (Edit{}), (Edit{}); near && c.keepsWay(y) {
			found = append(found, y)
		}
	}
	return found
}

// keepsWay reports whether a site surely fails, and through its own assertion. An if, or a shell's command, is not one to switch off.
func (c *Candidates) keepsWay(x site) bool {
	s, e := c.sources[x.path()], x.edits[0]
	switch {
	case x.way == "" || strings.HasPrefix(x.way, "if ") || s.syntax == shell || len(s.tokens) == 0:
		return false
	case x.certainty == planted:
		return x.way != "return" && strings.Contains(e.Text, x.way+"(")
	}
	return x.certainty <= negation && s.text[e.Start:e.End] != x.way
}
