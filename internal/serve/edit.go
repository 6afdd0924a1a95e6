package serve

import (
	"fmt"
	"io"
	"strings"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/host/stack"
)

// edited returns a file as a call to [EditFile] leaves it, or else why the call cannot be carried out.
func edited(rel string, n stack.Node, arguments canon.Value) (content, refusal string, err error) {
	if !n.Regular() {
		return "", fmt.Sprintf("There is no file %s. Make one with %s.", rel, WriteFile), nil
	}
	if n.Info.Size() > MaxRequest {
		return "", tooLargeToEdit, nil
	}
	file, err := n.Open()
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	content, refusal = replaced(data, arguments)
	return content, refusal, err
}

func replaced(data []byte, arguments canon.Value) (content, refusal string) {
	return replace(string(data), arguments.Field("old_string").Str(), arguments.Field("new_string").Str(), arguments.Field("replace_all").Equal(canon.Bool(true)))
}

const tooLargeToEdit = "A file of over 8 MiB cannot be edited. Change it with a command."

func replace(content, old, with string, all bool) (_, refusal string) {
	// A model writes LF, whatever the file has.
	if lines := strings.Count(content, "\n"); lines > 0 && lines == strings.Count(content, "\r\n") && !strings.Contains(old+with, "\r") {
		old, with = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(with, "\n", "\r\n")
	}
	switch n := strings.Count(content, old); {
	case n == 0:
		return "", "The file does not have old_string. Read it, and copy the text exactly, with its indents."
	case !all && strings.Index(content, old) != strings.LastIndex(content, old):
		return "", fmt.Sprintf("The file has old_string %d times. Give more of the text around it, or set replace_all.", max(n, 2))
	case len(content)+n*(len(with)-len(old)) > MaxRequest:
		return "", tooLargeToEdit
	}
	return strings.ReplaceAll(content, old, with), ""
}
