package child

// Files is the role that makes each [FileCall] that comes on the socket at
// [FirstExtraFD], and answers it with a [Report]: Failed, or Ended with the result.
const Files = "files"

// FileCall is one act on the file at Path.
type FileCall struct {
	Op          FileOp
	Path, Other string
	N, M        int
}

// FileOp is a kind of [FileCall].
type FileOp int

// The calls.
const (
	OpenFile     FileOp = iota + 1 // with flags N and mode M; the answer carries the descriptor
	MakeFolder                     // with mode N
	MakeLink                       // to Other
	MakeHardLink                   // to Other
	MakeNode                       // of type and mode N
	Move                           // to Other
	SetTime                        // to N nanoseconds after 1970
	SetMode                        // to N
	SetOwner                       // to user N and group M
	SetMark                        // sets the attribute Other to "y"
	GetMark                        // gives 1 if the attribute Other is "y"
	RemoveTree                     // with all below it
	MeasureTree                    // gives the Bytes of a [Tally] since N
)

// Encode returns the call as one message.
func (c FileCall) Encode() []byte {
	var e encoder
	e.word(uint64(c.Op), uint64(c.N), uint64(c.M))
	e.text(c.Path, c.Other)
	return e
}
