package environment

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/exchange/bundle"
)

// source is an environment as its author wrote it.
type source struct {
	dir        string
	doc        bundle.Document
	subjectKey string

	Tasks   []string            `json:"tasks"`
	Rewards []string            `json:"rewards"`
	Splits  map[string][]string `json:"splits"`

	tasks, rewards map[string]bundle.Document // by reference
}

// readSource takes a folder, or its env.json.
func readSource(path string) (s *source, err error) {
	s = &source{dir: path}
	if info, err := os.Stat(path); err == nil && !info.IsDir() && filepath.Base(path) == SourceFile {
		s.dir = filepath.Dir(path)
	}
	s.doc, err = bundle.ReadTyped(envMissing, filepath.Join(s.dir, SourceFile))
	if err = cmp.Or(err, s.doc.Expect(envVersion, "environment_version", version)); err != nil {
		return nil, err
	}
	if s.subjectKey, err = subjectKey(s.doc); err != nil {
		return nil, err
	}
	return s, cmp.Or(unbound(sourcePrebound, s.doc, s.doc.Value, "env_id"), s.doc.Into(envMalformed, s))
}

// unbound refuses a part of a source that already has an id.
func unbound(code fault.Code, doc bundle.Document, part canon.Value, key string) error {
	if part.Field(key).IsNull() {
		return nil
	}
	return doc.Refuse(code, "it already has a %s", key).Then("remove that key: packing computes every id")
}

// repeated returns a string that stands in the list twice.
func repeated(list []string) (string, bool) {
	seen := map[string]bool{}
	for _, s := range list {
		if seen[s] {
			return s, true
		}
		seen[s] = true
	}
	return "", false
}

// readMembers checks the lists and the splits, and each task's plans against its reward.
func (s *source) readMembers() (err error) {
	if path, twice := repeated(s.Tasks); twice {
		return s.doc.Refuse(taskDuplicateRef, "tasks lists %q twice", path)
	}
	if path, twice := repeated(s.Rewards); twice {
		return s.doc.Refuse(rewardDuplicateRef, "rewards lists %q twice", path)
	}
	if err := s.checkSplits(); err != nil {
		return err
	}
	if s.rewards, err = s.readAll(s.Rewards, bundle.RewardKind, rewardMissing); err != nil {
		return err
	}
	if s.tasks, err = s.readAll(s.Tasks, bundle.TaskKind, taskMissing); err != nil {
		return err
	}
	for _, reference := range s.Tasks {
		t := s.tasks[reference]
		reward, listed := s.rewards[t.Field("reward_spec").Str()]
		if !listed {
			return t.Refuse(taskUnbound, "its reward_spec is %.100s", t.Field("reward_spec")).Then("set it to an entry of rewards in %s", SourceFile)
		}
		if err := checkPlans(t, reward); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) checkSplits() error {
	listed := xslices.Set(s.Tasks)
	for name := range s.doc.Field("splits").Members() {
		if path, twice := repeated(s.Splits[name]); twice {
			return s.doc.Refuse(splitDuplicate, "the split %q lists %q twice", name, path)
		}
		for _, reference := range s.Splits[name] {
			if !listed[reference] {
				return s.doc.Refuse(splitUnresolved, "the split %q lists %q, which is not an entry of tasks", name, reference)
			}
		}
	}
	return nil
}

func (s *source) readAll(references []string, kind bundle.Kind, missing fault.Code) (map[string]bundle.Document, error) {
	docs := map[string]bundle.Document{}
	for _, reference := range references {
		doc, err := s.read(reference, missing, missing)
		if err = cmp.Or(err, unbound(sourcePrebound, doc, doc.Value, kind.Key)); err != nil {
			return nil, err
		}
		docs[reference] = doc
	}
	return docs, nil
}

func (s *source) path(reference string, bad fault.Code) (string, error) {
	path, err := bundle.Member(s.dir, reference)
	return path, bundle.Recode(bad, s.doc.Path, err)
}

func (s *source) read(reference string, bad, missing fault.Code) (bundle.Document, error) {
	path, err := s.path(reference, bad)
	if err != nil {
		return bundle.Document{}, err
	}
	return bundle.ReadTyped(missing, path)
}
