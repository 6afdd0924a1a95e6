package toolchain

import (
	"slices"
	"testing"
)

func TestAProxyIsNoRegistry(t *testing.T) {
	const settings = "registry=http://127.0.0.1:4873/\nhttps-proxy=http://127.0.0.1:3128\nhttpProxy: \"http://localhost:3129\"\n" +
		"proxy_servers:\n  http: http://127.0.0.1:3130\nindex-url = http://proxy:8081/simple\n"
	got := registries([]string{"http://127.0.0.1:3000"}, settings, []string{"HTTP_PROXY=http://127.0.0.1:3130", "GOPROXY=http://127.0.0.1:3000"})
	if want := []string{"http://127.0.0.1:3000", "http://127.0.0.1:4873/", "http://proxy:8081/simple"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
