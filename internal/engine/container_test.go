package engine

import (
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestWhichCommandsGoToAContainer(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"running": "#!/bin/sh\ntest $1 = version\n", "stopped": "#!/bin/sh\nexit 1\n", "traaviis/bundle.json": "{}", "task/task.toml": "",
	})
	task, traaviis := []string{dir + "/task"}, []string{dir + "/traaviis"}
	for _, tt := range []struct {
		name, system, engine, runner string
		Contained
		want, refused bool
	}{
		{"macOS uses one", "darwin", "running", "", Contained{Sources: task}, true, false},
		{"Linux does not", "linux", "running", "", Contained{Sources: task}, false, false},
		{"unless asked", "linux", "running", TrustedLocal, Contained{Setting: "on"}, true, false},
		{"the user says no", "darwin", "running", "", Contained{Setting: "off"}, false, false},
		{"trusted-local stays", "darwin", "running", TrustedLocal, Contained{Sources: task}, false, false},
		{"so does a task that asks for it", "darwin", "running", "", Contained{Sources: traaviis}, false, false},
		{"but not with the sandbox", "darwin", "running", Sandbox, Contained{Sources: traaviis}, true, false},
		{"a cluster's client stays", "darwin", "running", "", Contained{Delegates: true}, false, false},
		{"a cache with no volume stays", "darwin", "running", "", Contained{OfCache: true}, false, false},
		{"there is no engine", "darwin", "missing", "", Contained{}, false, false},
		{"it is stopped", "darwin", "stopped", "", Contained{}, false, false},
		{"it is stopped and asked for", "darwin", "stopped", "", Contained{Setting: "debian"}, false, true},
	} {
		t.Setenv("TRVS_CONTAINER_ENGINE", dir+"/"+tt.engine)
		e := New(t.Context())
		e.Runner, e.Home = tt.runner, dir
		if found, err := e.containerFor(t.Context(), tt.Contained, tt.system); (found != nil) != tt.want || (err != nil) != tt.refused {
			t.Errorf("%s: got %v, %v", tt.name, found, err)
		}
	}
}
