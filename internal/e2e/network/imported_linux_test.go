package network

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestImportedTrialsShareAPortAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		testenv.EachUser(t, func(t *testing.T) {
			dir, hub := t.TempDir(), imagetest.Serve(t, imagetest.Handler())
			imagetest.Push(t, hub+"/library/tools:latest", imagetest.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, imagetest.Tools(t, "sh", "bash", "env", "perl", "curl")))
			for i := range 4 {
				testenv.WriteFiles(t, filepath.Join(dir, "harbor", "t"+strconv.Itoa(i)), map[string]string{
					"instruction.md": "Do it, " + strconv.Itoa(i), "task.toml": "version = '1.0'\n[verifier]\ntimeout_sec = 300.0\n",
					"environment/Dockerfile": "FROM tools\nRUN curl -sf http://far.test/ && ! curl -sf http://machine.test:" + localPort + "/\n",
					// Each holds the port until all four do.
					"tests/test.sh": fmt.Sprintf(`#!/bin/sh
[ -e /done ] && perl -e 'socket S, 2, 1, 0; bind S, pack "S n x12", 2, 80 or die $!; listen S, 1; exit !!system @ARGV' curl -sf -m 120 http://far.test/meet/%d
echo $((! $?)) >/logs/verifier/reward.txt`, os.Geteuid()),
				})
			}
			env := []string{"TRVS_REGISTRY_MIRROR=" + hub}
			trvs(t, dir, 0, env, "import harbor harbor -o suite")
			tasks := trvs(t, dir, 0, env, "eval suite -o run -j 4", "--", "sh", "-c", ": >/done").Field("tasks").Items()
			for i := range 4 {
				if len(tasks) != 4 || tasks[i].Field("passes").String() != "1" {
					t.Fatalf("not all four passed: %v", tasks)
				}
			}
		})
	})
}
