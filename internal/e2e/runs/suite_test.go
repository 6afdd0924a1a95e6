package runs_test

import (
	"bufio"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/study/run"
	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/story"
)

func TestStories(t *testing.T) { story.Run(t) }

// newSuite writes suite/ with a task for each name, whose answer must become 42. more is added to each task.toml.
func newSuite(t testing.TB, more string, names ...string) (dir string) {
	t.Helper()
	story.Sandbox(t)
	dir = t.TempDir()
	for _, name := range names {
		testenv.WriteFiles(t, filepath.Join(dir, "suite", "tasks", name), map[string]string{
			"task.toml":   "version = 'trvs.task.v1'\ninstructions = 'The answer is 42.'\nsubject.path = 'repo'\ntests.run = 'grep -qx 42 answer'\n" + more,
			"repo/answer": "41\n", "repo/name": name + "\n",
		})
	}
	return dir
}

func evaluation(t testing.TB, r testenv.Result) *run.Evaluation {
	t.Helper()
	e := new(run.Evaluation)
	doc, err := canon.Parse([]byte(r.Stdout))
	if err == nil {
		err = doc.Decode(e)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, r)
	}
	return e
}

func open(t testing.TB, dir string) *run.Run {
	t.Helper()
	r, err := run.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// witness is told by each agent that starts, and holds the agents that it is asked to.
type witness struct {
	port    int
	mu      sync.Mutex
	started []string // such as "a 1"
	hold    func(trial string) bool
	held    chan string
}

const online = "agent.network = 'unrestricted'\n"

func newWitness(t *testing.T) *witness {
	t.Helper()
	testenv.Program(t, "bash")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	w := &witness{port: listener.Addr().(*net.TCPAddr).Port, held: make(chan string, 100)}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go w.hear(conn)
		}
	}()
	return w
}

func (w *witness) hear(conn net.Conn) {
	defer conn.Close()
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		return
	}
	trial := strings.TrimSpace(line)
	w.mu.Lock()
	w.started = append(w.started, trial)
	hold := w.hold != nil && w.hold(trial)
	w.mu.Unlock()
	if hold {
		w.held <- trial
		_, _ = conn.Read(make([]byte, 1)) // until the agent is ended
	}
}

func (w *witness) holdWhen(hold func(trial string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hold = hold
}

func (w *witness) seen() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.started)
}

// report returns a line of bash that tells the witness a word, and waits for it to have acted.
func (w *witness) report(word string) string {
	return fmt.Sprintf("exec 3<>/dev/tcp/127.0.0.1/%d; echo %s >&3; read <&3", w.port, word)
}

// eval returns the arguments of an eval whose agent reports here, then solves a task unless its trial is a multiple of 3.
func (w *witness) eval(flags ...string) []string {
	script := w.report("$(<name) $TRVS_TRIAL") + "; echo $TRVS_TRIAL; ((TRVS_TRIAL % 3)) && echo 42 >answer"
	return slices.Concat([]string{"eval", "suite", "--json"}, flags, []string{"--", "bash", "-c", script})
}
