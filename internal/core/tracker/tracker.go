// Package tracker reads issues and pull requests as GitHub and GitLab export them, and finds those behind a commit.
package tracker

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
)

// Invalid means that the file that --issues names cannot be read as issues or pull requests.
const Invalid fault.Code = "ISSUES_INVALID"

// MaxBytes bounds an export, and maxLinks the references that are followed from one text.
const MaxBytes, maxLinks = 256 << 20, 5

// Item is an issue or a pull request.
type Item struct {
	// Ref is how messages refer to it: "#12", or "!12" for a merge request of GitLab's.
	Ref         string
	Title, Body string
	IsPull      bool
	// Commit is the one that merged it, and Closes are the issues that it closed, where the export says.
	Commit string
	Closes []string
}

// entry has the fields of gh's --json, and of both services' REST APIs.
type entry struct {
	Number, IID       int
	Title             *string
	Body, Description string
	URL, HTMLURL      string
	PullRequest       jsontext.Value
	SourceBranch      string
	MergeCommit       struct{ OID string }
	MergeCommitSHA    string
	SquashCommitSHA   string

	ClosingIssuesReferences []struct{ Number int }
}

func (e entry) item() Item {
	it := Item{
		Ref: "#" + strconv.Itoa(cmp.Or(e.Number, e.IID)), Title: *e.Title, Body: cmp.Or(e.Body, e.Description),
		Commit: cmp.Or(e.MergeCommit.OID, e.MergeCommitSHA, e.SquashCommitSHA),
	}
	it.IsPull = it.Commit != "" || e.SourceBranch != "" || e.PullRequest.Kind() == '{' || strings.Contains(e.URL+e.HTMLURL, "/pull/")
	if e.Number == 0 && it.IsPull {
		it.Ref = "!" + it.Ref[1:]
	}
	for _, issue := range e.ClosingIssuesReferences {
		it.Closes = append(it.Closes, "#"+strconv.Itoa(issue.Number))
	}
	return it
}

// Parse reads JSON objects, or lists of them, one after another.
func Parse(data []byte) (items []Item, err error) {
	const next = "write it with: gh issue list --state all --limit 10000 --json number,title,body"
	content, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	for in := jsontext.NewDecoder(strings.NewReader(content), jsontext.AllowInvalidUTF8(true)); ; {
		var entries []entry
		if in.PeekKind() == '{' {
			entries = make([]entry, 1)
			err = json.UnmarshalDecode(in, &entries[0], json.MatchCaseInsensitiveNames(true))
		} else {
			err = json.UnmarshalDecode(in, &entries, json.MatchCaseInsensitiveNames(true))
		}
		if errors.Is(err, io.EOF) && !text.Blank(content) {
			return items, nil
		} else if errors.Is(err, io.EOF) {
			return nil, fault.New(Invalid, "it is empty").Then(next)
		} else if err != nil {
			return nil, fault.New(Invalid, "line %d is not the JSON of issues or pull requests: %w", 1+strings.Count(content[:in.InputOffset()], "\n"), err).Then(next)
		}
		for _, e := range entries {
			if cmp.Or(e.Number, e.IID) < 1 || e.Title == nil {
				return nil, fault.New(Invalid, "its entry %d lacks a number or a title", len(items)+1).Then(next)
			}
			items = append(items, e.item())
		}
	}
}

var (
	// A number after a repository's name belongs to that repository.
	mention = text.Regexp(`(?i)(?:^|[^\w&/.-])(?:(#|!)|gh-)(\d{1,9})\b|merge request [\w./-]+(!)(\d{1,9})\b`)
	closing = text.Regexp(`(?i)\b(?:fix(?:e[sd])?|clos(?:e[sd]?|ing)|resolve[sd]?):? +(#)(\d{1,9})\b`)
)

func refs(matches [][]string) (found []string) {
	for _, m := range matches {
		ref := strings.Join(m[1:], "")
		if ref[0] != '#' && ref[0] != '!' {
			ref = "#" + ref
		}
		if len(found) < maxLinks && !slices.Contains(found, ref) {
			found = append(found, ref)
		}
	}
	return found
}

// Behind returns the issues that a commit closes, and then its pull request. What a message only mentions counts
// if there is neither. pull is the request that is known to have been merged as the commit, or "". find returns nil for what there is not.
func Behind(message, pull string, find func(ref string) (*Item, error)) ([]Item, error) {
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	queue := slices.Concat(refs(closing().FindAllStringSubmatch(message, -1)), strings.Fields(pull), refs(mention().FindAllStringSubmatch(subject, -1)))
	if len(queue) == 0 {
		queue = refs(mention().FindAllStringSubmatch(message, -1))
	}
	var issues, pulls []Item
	for i := 0; i < min(len(queue), 2*maxLinks); i++ {
		if slices.Contains(queue[:i], queue[i]) {
			continue
		}
		it, err := find(queue[i])
		if err != nil {
			return nil, err
		} else if it == nil {
			continue
		}
		closes := slices.Concat(it.Closes, refs(closing().FindAllStringSubmatch(it.Body, -1)))
		if queue = append(queue, closes...); it.IsPull || len(closes) > 0 {
			pulls = append(pulls, *it)
		} else {
			issues = append(issues, *it)
		}
	}
	return append(issues, pulls...), nil
}
