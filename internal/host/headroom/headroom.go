// Package headroom, once imported, puts the first garbage collection off until the heap has 16 MB.
//
// Linked libraries allocate about 3 MB as they set themselves up. At Go's usual
// 4 MB, every short command would pay milliseconds to collect that.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const usual, slowest = 100, 400 // percent

var room atomic.Uint64

// Packages start in the order of their paths once their imports have, so this comes before most libraries.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(usual, slowest)
	}
}

// Allow lets up to that much garbage gather while the heap is smaller. It is
// for a command whose speed matters more than that memory.
func Allow(bytes uint64) { room.Store(bytes) }

// pace changes the pace until the next collection.
func pace(was, percent int) {
	if percent != was {
		debug.SetGCPercent(percent) // it stops the world
	}
	// That collection finds this unused. It holds a pointer, so that it is not allocated together with others.
	runtime.AddCleanup(new(*int), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		pace(percent, int(min(max(100*room.Load()/max(live[0].Value.Uint64(), 1), usual), slowest)))
	}, struct{}{})
}
