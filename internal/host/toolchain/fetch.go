package toolchain

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/trvs/trvs/internal/core/credential"
	"github.com/trvs/trvs/internal/core/lang"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/runner"
)

// settingsFile is one of the user's [lang.Settings] that exists.
type settingsFile struct {
	lang.Settings
	path  string
	first bool // of its Paths
}

func (m *Machine) findSettings() (files []settingsFile) {
	all := lang.CommonSettings()
	for _, l := range lang.All() {
		all = append(all, l.Settings...)
	}
	for _, s := range all {
		first := true
		for _, pattern := range s.Paths {
			for _, path := range m.expand(pattern) {
				if !Within(path, "/dev") {
					files, first = append(files, settingsFile{s, path, first}), false
				}
			}
			// A variable that names no file says that there is to be none.
			first = first && (pattern[0] != '$' || m.getenv(pattern[1:]) == "")
		}
	}
	return files
}

// expand returns the files that one of [lang.Settings.Paths] names.
func (m *Machine) expand(pattern string) []string {
	root, glob, _ := strings.Cut(pattern, "/")
	switch {
	case root == "":
		root = "/"
	case root == "~":
		root = m.home
	case root[0] == '$':
		root = m.getenv(root[1:])
	default:
		program, ok := m.Find(strings.Trim(root, "{}"))
		if !ok {
			return nil
		}
		root = filepath.Dir(filepath.Dir(disk.Real(program)))
	}
	switch {
	case !filepath.IsAbs(root) || !exists(root):
		return nil
	case glob == "":
		return []string{filepath.Clean(root)}
	}
	paths, _ := doublestar.Glob(os.DirFS(root), glob) // what cannot be listed cannot be shown
	for i, path := range paths {
		paths[i] = filepath.Join(root, path)
	}
	return paths
}

// Credentials returns the masks that hide the user's settings wherever a mount
// would show them, and stand-ins for those that a tool cannot do without.
func (m *Machine) Credentials() (masks []string, standins []runner.Standin) {
	for _, f := range m.settingsFiles() {
		if masks = append(masks, f.path); f.Required {
			standins = append(standins, f.public())
		}
	}
	return masks, standins
}

func (f settingsFile) public() runner.Standin {
	return runner.Standin{Path: disk.Real(f.path), Text: f.Public(head(f.path, maxSettingsFile))}
}

// Fetch is what a command needs in order to download as the user would.
type Fetch struct {
	Env []string
	// Mounts name even the files that every sandbox shows, since their masks are to be lifted.
	Mounts []string
	// Standins take the place of files of Mounts.
	Standins []runner.Standin
	// Secrets are the credentials among all that.
	Secrets []credential.Secret
	// Addresses are those of the user's registries and mirrors.
	Addresses []string
}

// Fetching returns the user's proxy, certificate and package-registry settings,
// for [setup] only, with or without the credentials in them. Files are mounted
// where they lie and named by variables, so that no copy enters the setup layer.
func (m *Machine) Fetching(credentials bool) Fetch {
	var f Fetch
	s, texts := m.newSurvey(), []string(nil)
	goEnv := head(m.located("GOENV", configDir()+"/go/env"), maxSettingsFile) + "\n" +
		head(filepath.Join(m.located("XDG_CONFIG_HOME", ".config"), "go", "env"), maxSettingsFile)
	for _, entry := range Merge(filled(slices.Concat(strings.Split(goEnv, "\n"), m.cargoAccess(), m.environ))) {
		switch name, _, _ := strings.Cut(entry, "="); {
		case !isFetchSetting(name):
		case credentials:
			f.Env = append(f.Env, entry)
		case !credential.Named(name) && !strings.HasPrefix(name, "POETRY_HTTP_BASIC_"):
			f.Env = append(f.Env, credential.Strip(entry))
		}
	}
	for _, entry := range f.Env {
		name, value, _ := strings.Cut(entry, "=")
		if s.mountNamed(value); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			f.Addresses = append(f.Addresses, credential.Addresses(value)...)
		}
		if credential.Named(name) || len(credential.Addresses(value)) > 0 {
			f.Secrets = append(f.Secrets, credential.Find(entry)...)
		}
	}
	for _, file := range m.settingsFiles() {
		passed := file.Pass != "" && (file.first || slices.Contains(s.mounts, file.path))
		if !passed && !file.Fixed || !credentials && file.Public == nil || !s.mount(file.path) {
			continue
		}
		text := head(file.path, maxSettingsFile)
		if !credentials {
			standin := file.public()
			f.Standins, text = append(f.Standins, standin), standin.Text
		}
		if passed && file.first {
			f.Env = append(f.Env, file.Pass+file.path)
		}
		texts = append(append(texts, text), s.mountListed(text)...)
	}
	for _, text := range texts {
		f.Secrets = append(f.Secrets, credential.Find(text)...)
	}
	f.Addresses = registries(f.Addresses, strings.Join(texts, "\n")+string(m.cargoSources()), f.Env)
	f.Env = Merge(f.Env)
	f.Mounts = slices.Compact(slices.Sorted(slices.Values(s.mounts)))
	return f
}

// registries adds to known the addresses in settings. It leaves out each proxy that they or env
// name: a confined command may reach a registry directly, and a proxy would lead it on to anywhere.
func registries(known []string, settings string, env []string) []string {
	var proxies []string
	for _, line := range append(strings.Split(settings, "\n"), env...) {
		if key, _, _ := strings.Cut(line, "://"); proxyKey().MatchString(key) {
			proxies = append(proxies, xslices.Map(credential.Addresses(line), hostOf)...)
		}
	}
	return slices.DeleteFunc(append(known, credential.Addresses(settings)...), func(address string) bool { return slices.Contains(proxies, hostOf(address)) })
}

// proxyKey matches proxy, https-proxy, HTTP_PROXY and httpProxy, but not GOPROXY.
var proxyKey = text.Regexp(`(?i)(^|[^a-z]|https?)proxy\b`)

func hostOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		return u.Host
	}
	return address
}

// filled returns the variables that have a value.
func filled(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return value == ""
	})
}

// mountListed mounts the certificates and the folders of wheels that npm's, pip's or uv's settings name, and returns the certificates with a private key.
func (s *survey) mountListed(settings string) (private []string) {
	for line := range strings.Lines(settings) {
		key, value, _ := strings.Cut(line, "=")
		switch value = strings.TrimSpace(value); strings.TrimSpace(key) {
		case "client-cert":
			private = append(private, head(value, maxSettingsFile))
			fallthrough
		case "cafile", "cert":
			s.mountNamed(value)
		case "find-links", "index-url", "extra-index-url", "url":
			s.mountNamed(strings.NewReplacer(`"`, "", "'", "", "[", "", "]", "").Replace(value))
		}
	}
	return private
}

// mountNamed mounts the files and folders that a setting's value lists.
func (s *survey) mountNamed(value string) {
	value = strings.ReplaceAll(value, "file://", "")
	paths := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,|", r) })
	for _, path := range slices.Concat([]string{value}, paths, filepath.SplitList(value)) {
		if filepath.IsAbs(path) && !strings.HasPrefix(path, "//") {
			s.mount(filepath.Clean(path))
		}
	}
}

// isFetchSetting reports whether a variable says where packages come from or how to get there.
func isFetchSetting(name string) bool {
	name = strings.ToUpper(name)
	switch name {
	case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NETRC", "CONDARC",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
		"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "NIX_SSL_CERT_FILE",
		"GOPROXY", "GOPRIVATE", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOINSECURE", "GOAUTH", "GOVCS",
		"MVNW_REPOURL", "COMPOSER_AUTH", "NPM_TOKEN", "NODE_AUTH_TOKEN", "COREPACK_INTEGRITY_KEYS",
		"PIP_CONFIG_FILE", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "PIP_RETRIES",
		"UV_CONFIG_FILE", "UV_FIND_LINKS", "UV_NATIVE_TLS", "UV_INSECURE_HOST":
		return true
	}
	if hasPrefix(name, "BUNDLE_MIRROR__", "CARGO_HTTP_", "CARGO_NET_", "CARGO_REGISTRIES_", "COREPACK_NPM_", "POETRY_HTTP_BASIC_", "YARN_NPM_") {
		return true
	}
	return hasPrefix(name, "NPM_CONFIG_", "PIP_", "UV_", "YARN_", "BUN_CONFIG_") && slices.ContainsFunc(
		[]string{"REGISTRY", "INDEX", "PROXY", "CERT", "CAFILE", "SSL", "AUTH", "TIMEOUT", "USERCONFIG"},
		func(word string) bool { return strings.Contains(name, word) })
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
