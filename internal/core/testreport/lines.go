package testreport

import (
	"bufio"
	"bytes"
	"errors"

	"github.com/trvs/trvs/internal/core/text"
)

// Of a longer line only the first and the last maxLine bytes are kept: a name
// comes first in a line, and a result may follow any amount of output.
const maxLine = 2 * MaxIDBytes

// lineParser is a format that is read line by line.
type lineParser interface {
	line(text string) // without its line end and colours
	end()
}

func readLines(in *bufio.Reader, c *collector, p lineParser) {
	var long []byte
	for c.err == nil {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			long = append(long[:0], line...)
			for errors.Is(err, bufio.ErrBufferFull) {
				line, err = in.ReadSlice('\n')
				if long = append(long, line...); len(long) > 2*maxLine {
					long = append(long[:maxLine], long[len(long)-maxLine:]...)
				}
			}
			line = long
		}
		if len(line) > 0 {
			if bytes.IndexByte(line, 0x1b) >= 0 {
				line = text.Colour().ReplaceAll(line, nil)
			}
			p.line(string(bytes.TrimRight(line, "\r\n")))
		}
		if err != nil {
			break
		}
	}
	p.end()
}
