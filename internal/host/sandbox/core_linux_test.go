package sandbox

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/trvs/trvs/internal/host/runner/runnertest"
	"github.com/trvs/trvs/internal/testenv"
)

// cores lists those that this thread may run on.
func cores() (list []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set)
	for core := 0; len(list) < set.Count(); core++ {
		if set.IsSet(core) {
			list = append(list, core)
		}
	}
	return list
}

func TestEachCommandHasAllOfItsCallersCores(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		want := fmt.Sprint(cores())
		var launches sync.WaitGroup
		for i := range 4 { // together, so that some find their core taken
			launches.Go(func() {
				t.Run(fmt.Sprint(i), func(t *testing.T) {
					runtime.LockOSThread()
					defer runtime.UnlockOSThread()
					runnertest.Expect(t, s, layered(t), helper(t, "cores"), want)
					if got := fmt.Sprint(cores()); got != want {
						t.Errorf("the launch left our thread on %s; want %s", got, want)
					}
				})
			})
		}
		launches.Wait()
	})
}

func TestACommandGetsNoCoreThatItsCallerLacks(t *testing.T) {
	eachUser(t, func(t *testing.T, s *sandbox) {
		runtime.LockOSThread() // for good, so that the changed thread ends with the test
		last := cores()[len(cores())-1]
		var one unix.CPUSet
		one.Set(last)
		must(t, unix.SchedSetaffinity(0, &one))
		want := fmt.Sprint([]int{last})
		runnertest.Expect(t, s, layered(t), helper(t, "cores"), want)
		if got := fmt.Sprint(cores()); got != want {
			t.Errorf("the launch left our thread on %s; want %s", got, want)
		}
	})
}

func TestNoTwoTiesShareACore(t *testing.T) {
	all := cores()
	if len(all) < 2 {
		testenv.Skip(t, "a second core")
	}
	var holders sync.WaitGroup
	defer holders.Wait()
	release := make(chan struct{})
	defer close(release)
	hold := func() []int {
		held := make(chan []int)
		holders.Go(func() {
			defer tieToCore().undo()
			held <- cores()
			<-release
		})
		return <-held
	}
	taken := map[int]bool{}
	for range all {
		got := hold()
		if len(got) != 1 || taken[got[0]] {
			t.Fatalf("with %v taken, a tie runs on %v; want one other core", taken, got)
		}
		taken[got[0]] = true
	}
	if got := hold(); len(got) != len(all) {
		t.Errorf("with every core taken, a launch runs on %v; want %v", got, all)
	}
}
