package lang

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trvs/trvs/internal/testenv"
)

func TestALongChainOfCallsCompiles(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{"A.java": "class A { Object a = new StringBuilder()" + strings.Repeat(".reverse()", 2000) + "; }"})
	args := append(prefixed("-J", strings.Fields(quickJVM(""))), filepath.Join(dir, "A.java"))
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "javac"), args...).CombinedOutput(); err != nil {
		t.Errorf("%v: %.300s", err, out)
	}
}

func TestAPluginsVersionsAreKnownWithoutTheMirror(t *testing.T) {
	home := t.TempDir()
	testenv.WriteFiles(t, filepath.Join(home, ".m2"), map[string]string{
		"mirrored/maven-metadata-office.xml": "of the mirror", "mirrored/_remote.repositories": "office",
		"both/maven-metadata-office.xml": "of the mirror", "both/maven-metadata-central.xml": "of central",
		"installed/maven-metadata-local.xml": "of this machine",
	})
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "sh"), "-c", forgetMirrors)
	cmd.Env = append(os.Environ(), "HOME="+home)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for file, want := range map[string]string{
		"mirrored/maven-metadata-central.xml": "of the mirror", "mirrored/_remote.repositories": "",
		"both/maven-metadata-central.xml": "of central", "installed/maven-metadata-central.xml": "",
	} {
		if got, _ := os.ReadFile(filepath.Join(home, ".m2", file)); string(got) != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
}
