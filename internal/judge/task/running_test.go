package task

import (
	"slices"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/tomlfile"
)

func runningSpec(text string) (Spec, error) {
	var k Keys
	if err := tomlfile.Decode(FileName, []byte("instructions = 'x'\ntests.run = 'true'\n"+text), &k); err != nil {
		return Spec{}, err
	}
	s, err := k.spec()
	if err != nil {
		return s, err
	}
	return s, s.check()
}

func TestRefusalsAboutProcesses(t *testing.T) {
	const (
		service = "[needs.a]\nkind = 'service'\nrun = 'serve'\n"
		whole   = "environment.image = 'debian'\nsubject.folder = '/'\nagent.keep_running = true\n"
	)
	for text, want := range map[string]string{
		service:                                                                  "does not say when it is ready",
		"[needs.a]\nkind = 'service'\nport = 1":                                  "has no command",
		service + "port = '80'":                                                  `port cannot be "80"`,
		service + "port = 65536":                                                 "port cannot be 65536",
		service + "port = 1\nuser = 'me'":                                        "but no image",
		service + "port = 1\nseed = 'a.sql'":                                     "a service does not take",
		service + "port = 1\nafter = ['a']":                                      "in a circle",
		service + "port = 1\nafter = ['b']":                                      "leads to no service",
		service + "port = 1\nvariables.PATH = 'x'":                               `cannot hold "PATH"`,
		service + "port = 1\naliases = [\"a\\n1.2.3.4\"]":                        "no host name",
		service + "port = 1\n[needs.b]\nkind = 'service'\nrun = 'x'\nport = 1":   "both use port 1",
		"tests.network = 'unrestricted'\n" + service + "port = 1":                `"unrestricted" is the machine's`,
		service + "port = 1\n[tools.t]\nrun = 'x'\nnetwork = 'internet'":         "share the agent's",
		"agent.keep_running = true":                                              `subject.folder = "/"`,
		whole + "tests.protected = ['app/**']":                                   "could reach those files",
		whole + "tests.environment.image = 'debian'\ntests.artifacts = ['/app']": "only the artifacts",
		whole + "[needs.db]\nkind = 'postgres'":                                  "another database",
	} {
		if _, err := runningSpec(text); fault.CodeOf(err) != Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want a refusal with %q", text, err, want)
		}
	}
}

func TestServicesStartBehindThoseThatTheyWaitFor(t *testing.T) {
	s, err := runningSpec("[needs]\napi = {kind = 'service', image = 'a', after = ['db', 'queue']}\ndb = {kind = 'service', image = 'b', after = ['queue']}\nqueue = {kind = 'service', image = 'c'}")
	if got, want := s.Services(), []string{"queue", "db", "api"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("the order is %v (%v), want %v", got, err, want)
	}
}
