package cluster

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/price"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/host/store"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/task"
	"github.com/trvs/trvs/internal/study/run"
)

// version is that of every document that this package keeps in a store.
const version = "trvs.cluster.v1"

// pageSize is how many turns one blob of a plan holds.
const pageSize = 1000

// trialList is the trials that one command sends, which the store and its messages call a plan. It is a blob, and is never changed.
type trialList struct {
	Version string `json:"version"`
	// Nonce keeps the faults of one command from standing for the next's.
	Nonce string     `json:"nonce"`
	Tasks []planTask `json:"tasks"`
	Sides []planSide `json:"sides"`
	// Pages hold the turns, in the order in which they begin.
	Pages []digest.Digest `json:"pages"`
	// MaxCost, if not 0, bounds in dollars what all workers spend by these Prices, with what was Spent before.
	Prices  price.Table `json:"prices,omitzero"`
	MaxCost float64     `json:"max_cost,omitzero"`
	Spent   float64     `json:"spent,omitzero"`
}

// planTask is what a task's own document leaves out.
type planTask struct {
	run.Task
	// Private is masked on a worker too, which may share a disk with the client.
	Private     []string    `json:"private,omitempty"`
	ImageSource string      `json:"image_source,omitzero"`
	OtherImages []image.Pin `json:"other_images,omitempty"`
	// Unmet has, by name, the needs that the client could not read. The task's document lacks what they hold.
	Unmet    map[string]run.Fault `json:"unmet,omitempty"`
	Received bool                 `json:"received,omitzero"`
}

func planTaskOf(t *task.Task) planTask {
	p := planTask{run.TaskOf(t), t.Private, t.ImageSource, t.OtherImages, map[string]run.Fault{}, t.Received}
	for need, why := range t.Unmet {
		if why != nil {
			p.Unmet[need] = *run.Unscored(t.Name, 0, nil, why).Fault
		}
	}
	return p
}

// restore gives t what its document left out.
func (p planTask) restore(t *task.Task) {
	t.Name, t.Family, t.Private, t.ImageSource, t.Unmet = p.Name, p.Family, p.Private, p.ImageSource, map[string]error{}
	t.Received, t.OtherImages = p.Received, p.OtherImages
	for need, why := range p.Unmet {
		t.Unmet[need] = &fault.Error{Code: why.Cause, Msg: why.Reason, Next: why.Next, Log: why.Log}
	}
}

type planSide struct {
	Run   string        `json:"run_id"`
	Agent *agent.Packed `json:"agent"`
	Judge *agent.Packed `json:"judge,omitzero"`
	// Requirements has, by a task's name, the required tests of its scored trials.
	Requirements map[string]digest.Digest `json:"requirements,omitempty"`
	// Built has the corpora that were built for those trials.
	Built map[string]digest.Digest `json:"built,omitempty"`
}

// turn is a trial, by its places in a plan.
type turn struct {
	Side  int `json:"s"`
	Task  int `json:"t"`
	Trial int `json:"n"`
}

type page struct {
	Version string `json:"version"`
	Turns   []turn `json:"turns"`
}

// cell numbers one side's trials of one task.
func (p *trialList) cell(t turn) int { return t.Side*len(p.Tasks) + t.Task }

// writePlan stores the plan of the sides' trials, and returns it with their number. p has the part about money.
func (s *remoteStore) writePlan(ctx context.Context, p trialList, entrants []entrant, sides []*run.Side) (digest.Digest, int, error) {
	p.Version, p.Nonce = version, rand.Text()
	for _, e := range entrants {
		p.Sides = append(p.Sides, planSide{e.runID(), e.agent, e.judge, map[string]digest.Digest{}, map[string]digest.Digest{}})
	}
	var turns []turn
	places := map[string]int{}
	for _, t := range run.Order(sides) {
		if _, known := places[t.Task.Name]; !known {
			places[t.Task.Name] = len(p.Tasks)
			p.Tasks = append(p.Tasks, planTaskOf(t.Task))
			if err := s.putTask(ctx, t.Task); err != nil {
				return digest.Digest{}, 0, err
			}
		}
		if turns = append(turns, turn{t.Side, places[t.Task.Name], t.Number}); !t.Requirement.IsZero() {
			p.Sides[t.Side].Requirements[t.Task.Name] = t.Requirement
		}
		if !t.Built.IsZero() {
			p.Sides[t.Side].Built[t.Task.Name] = t.Built
		}
	}
	for some := range slices.Chunk(turns, pageSize) {
		d, err := store.PutBytes(ctx, s, encode(page{version, some}))
		if err != nil {
			return d, 0, err
		}
		p.Pages = append(p.Pages, d)
	}
	d, err := store.PutBytes(ctx, s, encode(p))
	return d, len(turns), err
}

func encode(doc any) []byte {
	data, err := json.Marshal(doc, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // the documents hold only text, digests and finite numbers
	}
	return data
}

// decode reads a document of this package. where names it for people.
func decode(where string, data []byte, into any) error {
	var head struct {
		Version string `json:"version"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Version != version {
		return fault.New(tomlfile.UnknownVersion, "%s has the unknown version %q", where, head.Version).Then("upgrade trvs")
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fault.New(store.Damaged, "%s is malformed: %v", where, err).Then("restore that object")
	}
	return nil
}

func readDocument(ctx context.Context, blobs store.Reader, d digest.Digest, into any) error {
	data, err := store.Bytes(ctx, blobs, d, canon.MaxBytes)
	if err != nil {
		return err
	}
	return decode("the plan "+d.String(), data, into)
}
