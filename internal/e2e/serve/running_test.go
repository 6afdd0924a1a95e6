package serve_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/trvs/trvs/internal/testenv"
	"github.com/trvs/trvs/internal/testenv/imagetest"
)

func TestAServerLastsFromCallToCallAndUntilTheTests(t *testing.T) {
	dir, registry := newSuite(t, nil), httptest.NewServer(imagetest.Handler())
	defer registry.Close()
	name := registry.Listener.Addr().String() + "/tools:latest"
	imagetest.Push(t, name, imagetest.Image(t, v1.Config{Env: []string{"PATH=/bin"}}, imagetest.Tools(t, strings.Fields("sh cat head tail wc ls mkdir sleep redis-server redis-cli")...)))
	testenv.WriteFiles(t, dir, map[string]string{"Sums/tasks/up/task.toml": "version = 'trvs.task.v1'\ninstructions = 'Serve.'\nsubject.folder = '/'\n" +
		"agent.keep_running = true\nenvironment.image = '" + name + "'\ntests.run = 'test \"$(redis-cli get note)\" = second'\n"})
	s := start(t, dir)
	session := s.open("up")
	s.call(session, "run_command", "command", "redis-server & until redis-cli ping; do sleep 0.05; done")
	equal(t, "a write", s.call(session, "write_file", "path", "new/note", "content", "first"), "Wrote new/note.")
	s.call(session, "edit_file", "path", "/new/note", "old_string", "first", "new_string", "second")
	equal(t, "a read", s.call(session, "read_file", "path", "new/note"), "second")
	equal(t, "a listing", s.call(session, "read_file", "path", "new"), "note\n")
	equal(t, "a missing file", s.call(session, "read_file", "path", "/none"), "There is no file /none.")
	s.call(session, "run_command", "command", "redis-cli set note $(cat new/note)")
	s.do(200, "POST", session+"/call_tool", submission())
	equal(t, "passed", s.scored("up", 1).Passed, true)
}
