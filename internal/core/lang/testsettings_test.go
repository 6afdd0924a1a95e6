package lang

import (
	"strings"
	"testing"
)

func TestTestSettings(t *testing.T) {
	const pyproject = "[tool.pytest.ini_options]\nfilterwarnings = ['error', 'ignore:a']\nxfail_strict = true\n"
	for _, tt := range []struct{ file, has, text, want string }{
		{"a/pytest.ini", "a/pytest.ini", "[pytest]\n", "[pytest]"},
		{"a/.trvs-pytest.toml", "a/pyproject.toml", pyproject, "'ignore:a'"},
		{".trvs-pytest.ini", "pyproject.toml", pyproject, "[pytest]\nfilterwarnings = error\n    ignore:a\nxfail_strict = true\n"},
		{".trvs-pytest.ini", "setup.cfg", "[tool:pytest]\na = b\n", "[pytest]\na = b"},
		{".trvs-pytest.cfg", "pytest.ini", "[pytest]\na = b\n", "[tool:pytest]\na = b"},
		{"a/.trvs-jest.json", "a/package.json", `{"jest": {"a":1}}`, `{"a":1}`},
		{".trvs-jest.json", "jest.config.js", "x", `{"preset": "./jest.config.js"}`},
		{".trvs-mocha.json", "package.json", `{"mocha": {"a":1}}`, `{"mocha":{"a":1}}`},
		{".trvs-vite.config.ts", "vite.config.ts", "x", "x"},
		{"vitest.config.mjs", "vite.config.ts", "x", "from './vite.config.ts'"},
		{"phpunit.xml.dist", "phpunit.xml.dist", "x", "x"},
		{".trvs-manage.py", "manage.py", "x", ""},
		{"conftest.py", "conftest.py", "x", ""},
	} {
		got, from := TestSettings(tt.file, func(file string) string { return map[string]string{tt.has: tt.text}[file] })
		if !strings.Contains(got, tt.want) || (from == tt.has) != (tt.want != "") {
			t.Errorf("%s beside %s holds %q from %q, want %q", tt.file, tt.has, got, from, tt.want)
		}
	}
}
