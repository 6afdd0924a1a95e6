package child

import "syscall"

// Spec is all that a child is told.
type Spec struct {
	Steps     []Step // done in order, before the command starts
	Argv, Env []string
	Dir       string
	Terminal  bool // the streams are a terminal, which the command is to control
}

// Step is one act of preparation. Each [Op] says what it makes of the fields.
type Step struct {
	Op           Op
	Path, Source string
	Data         string
	N, M         uint64
	Optional     bool // a missing file is no failure
}

// Op is a kind of step.
type Op uint64

// Kind is a kind of report.
type Kind int

// The kinds of report.
const (
	Failed    Kind = iota + 1 // Step failed with the errno in Value
	NoFolder                  // the command's folder cannot be entered; Value is the errno
	NoProgram                 // the program cannot be executed; Value is the errno
	Handed                    // a step hands over a descriptor; Value is its Op
	Starting                  // what happens from here on may be the command's doing
	Ended                     // Value is the exit status, or minus the signal
)

// NoStep is the Step of a failure outside the spec's steps.
const NoStep = -1

// Report is a message from the child. The command holds no descriptor that leads to them.
type Report struct {
	Kind        Kind
	Step, Value int
}

// ReportSize is the length of a report on the wire.
const ReportSize = 3 * wordSize

const wordSize = 8

// DecodeReport reads a report.
func DecodeReport(b [ReportSize]byte) Report {
	d := decoder{rest: b[:]}
	return Report{Kind: Kind(d.word()), Step: int(d.word()), Value: int(d.word())}
}

// reportFD takes the reports on the spec that is being followed.
var reportFD = controlFD

// send writes a report, with a descriptor unless fd is negative.
func send(r Report, fd int) { sendTo(reportFD, r, fd) }

func sendTo(socket int, r Report, fd int) {
	var e encoder
	e.word(uint64(r.Kind), uint64(r.Step), uint64(r.Value))
	var rights []byte
	if fd >= 0 {
		rights = syscall.UnixRights(fd)
	}
	// Any other error means that trvs is gone, and the lifeline says so too.
	for syscall.Sendmsg(socket, e, rights, nil, 0) == syscall.EINTR {
		continue
	}
}

// Encode returns the spec as the child reads it: its length, then its fields.
func (s Spec) Encode() []byte {
	e := make(encoder, wordSize, 16<<10)
	e.word(uint64(len(s.Steps)))
	for _, step := range s.Steps {
		e.word(uint64(step.Op), step.N, step.M, bit(step.Optional))
		e.text(step.Path, step.Source, step.Data)
	}
	for _, list := range [][]string{s.Argv, s.Env} {
		e.word(uint64(len(list)))
		e.text(list...)
	}
	e.text(s.Dir)
	e.word(bit(s.Terminal))
	head := e[:0]
	head.word(uint64(len(e) - wordSize))
	return e
}

func readSpec(fd int) (Spec, error) {
	head := decoder{rest: make([]byte, wordSize)}
	if err := readFull(fd, head.rest); err != nil {
		return Spec{}, err
	}
	body := make([]byte, head.word())
	if err := readFull(fd, body); err != nil {
		return Spec{}, err
	}
	return decodeSpec(body)
}

func decodeSpec(body []byte) (Spec, error) {
	d := decoder{rest: body}
	s := Spec{Steps: make([]Step, d.count())}
	for i := range s.Steps {
		s.Steps[i] = Step{Op: Op(d.word()), N: d.word(), M: d.word(), Optional: d.word() != 0,
			Path: d.text(), Source: d.text(), Data: d.text()}
	}
	s.Argv, s.Env, s.Dir, s.Terminal = d.list(), d.list(), d.text(), d.word() != 0
	if d.short || len(s.Argv) == 0 {
		return Spec{}, syscall.EINVAL
	}
	return s, nil
}

func readFull(fd int, b []byte) error {
	for len(b) > 0 {
		switch n, err := syscall.Read(fd, b); {
		case err == syscall.EINTR:
		case err != nil:
			return err
		case n == 0:
			return syscall.EPIPE
		default:
			b = b[n:]
		}
	}
	return nil
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

type encoder []byte

func (e *encoder) word(words ...uint64) {
	for _, w := range words {
		for i := range wordSize {
			*e = append(*e, byte(w>>(8*i)))
		}
	}
}

func (e *encoder) text(texts ...string) {
	for _, s := range texts {
		e.word(uint64(len(s)))
		*e = append(*e, s...)
	}
}

type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) word() (w uint64) {
	if len(d.rest) < wordSize {
		d.short = true
		return 0
	}
	for i := range wordSize {
		w |= uint64(d.rest[i]) << (8 * i)
	}
	d.rest = d.rest[wordSize:]
	return w
}

// count reads a length, which cannot exceed the bytes that remain.
func (d *decoder) count() int {
	n := d.word()
	if n > uint64(len(d.rest)) {
		d.short = true
		return 0
	}
	return int(n)
}

func (d *decoder) text() string {
	n := d.count()
	s := string(d.rest[:n])
	d.rest = d.rest[n:]
	return s
}

func (d *decoder) list() []string {
	list := make([]string, d.count())
	for i := range list {
		list[i] = d.text()
	}
	return list
}
