package price

import (
	"cmp"
	"sync"

	"github.com/trvs/trvs/internal/core/fault"
)

// Why a budget refuses a request. A trial that either stops is pending, and not a zero.
const (
	// LimitReached means that the money that --max-cost allows is spent.
	LimitReached fault.Code = "COST_LIMIT_REACHED"
	// Unknown means that a model has no price, so --max-cost cannot hold. Give one with --prices.
	Unknown fault.Code = "PRICE_UNKNOWN"
)

// Budget is a limit on dollars that concurrent trials share. It is safe for concurrent use.
//
// A request's cost is known only afterwards, so each running trial can pass the limit by one request.
type Budget struct {
	prices Table
	limit  float64

	mu          sync.Mutex
	spent       float64
	costliest   float64 // of the replies so far
	charged     bool    // there has been one
	inFlight    int
	unknown     string
	pool        Pool
	own, others float64 // the parts of spent that the pool knows of
}

// NewBudget returns a budget of limit dollars, of which spent are gone already. If pool is not nil, it is one for all who share that.
func NewBudget(prices Table, limit, spent float64, pool Pool) *Budget {
	return &Budget{prices: prices, limit: limit, spent: spent, pool: pool}
}

// Pool is where budgets on several machines that share one limit tell each other what they have spent.
type Pool interface {
	// Tell says what this budget has spent in all.
	Tell(own float64)
	// Others returns what the other budgets have spent.
	Others() float64
}

// ask learns what the pool's other budgets have spent. The caller holds the lock.
func (b *Budget) ask() {
	if b.pool != nil {
		others := max(b.others, b.pool.Others())
		b.spent, b.others = round(b.spent+others-b.others), others
	}
}

// Spent returns the dollars so far.
func (b *Budget) Spent() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// Err returns the fault with which the budget refuses requests from now on, or nil.
func (b *Budget) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err()
}

func (b *Budget) err() error {
	switch b.ask(); {
	case b.spent >= b.limit:
		return fault.New(LimitReached, "%s is spent, and the limit is %s", Dollars(b.spent), Dollars(b.limit)).
			Then("give the command again with a higher --max-cost; finished trials are kept")
	case b.unknown != "":
		return fault.New(Unknown, "--max-cost cannot hold: %s", b.unknown).
			Then("give the price with --prices, have the agent ask for token counts (stream_options.include_usage), or leave --max-cost out")
	}
	return nil
}

// Begin asks leave for a request. alone says that its trial has no other under
// way; one that has must wait for those while the limit is near. Each true needs an [Budget.End].
func (b *Budget) Begin(alone bool) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.err(); err != nil {
		return false, err
	}
	const margin = 4 // conversations grow
	if !alone && (!b.charged || b.spent+margin*b.costliest*float64(b.inFlight+1) > b.limit) {
		return false, nil
	}
	b.inFlight++
	return true, nil
}

// End charges a request for its reply, which is nil if it used nothing.
func (b *Budget) End(reply *ModelUsage) {
	var cost ModelCost
	var unknown string
	if reply != nil {
		cost, unknown = b.prices.cost(*reply)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inFlight--
	if reply == nil {
		return
	}
	b.spent, b.costliest, b.charged = round(b.spent+cost.known), max(b.costliest, cost.known), true
	if b.own, b.unknown = round(b.own+cost.known), cmp.Or(b.unknown, unknown); b.pool != nil {
		b.pool.Tell(b.own)
	}
}
