package lang

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestKeepBoth(t *testing.T) {
	for _, tt := range []struct{ file, parent, commit, agent, want string }{
		{"pom.xml", "<a>\n  <b/>\n</a>\n", "<a>\n  <b/>\n  <c/>\n</a>\n", "<a>\r\n\t<b/>\r\n</a>\r\n", "<a>\n<b/>\n<c/>\n</a>\n"},
		{"libs.versions.toml", "[a]\nb = \"1\"\n", "[a]\nb = \"1\"\nc = \"2\"\n", "[d]\nc = \"3\"\n[a]\nc=\"2\"\nb = \"1\"\n", "[d]\nc = \"3\"\n[a]\nc=\"2\"\nb = \"1\"\n"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"parent": tt.parent, "commit": tt.commit, tt.file: tt.agent} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", keepBoth(tt.file, "parent", "commit")+" && cat "+tt.file)
		cmd.Dir = dir
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != tt.want {
			t.Errorf("%s: got %v and %q, want %q", tt.file, err, got, tt.want)
		}
	}
}
