package mine

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/core/tomlfile"
	"github.com/trvs/trvs/internal/core/xslices"
	"github.com/trvs/trvs/internal/host/disk"
	"github.com/trvs/trvs/internal/host/image"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/judge/need"
	"github.com/trvs/trvs/internal/judge/stage"
	"github.com/trvs/trvs/internal/judge/task"
)

var shortService = text.Regexp(`(?s)^([\w-]+):(\d{1,9})=(.*)$`)

// serviceTables returns the [needs] tables that each task gets.
func (r Recipe) serviceTables(h *stage.Host) (string, error) {
	all := map[string]need.Keys{}
	for _, given := range r.Services {
		some, err := readServices(given)
		if err != nil {
			return "", err
		}
		for name, keys := range some {
			if _, twice := all[name]; twice || keys.Kind != string(need.Service) {
				return "", fault.New(BadOption, "--service gives %s twice, or as a need of another kind", name).Then(`give each once, with kind = "service"`)
			}
			all[name] = keys
		}
	}
	switch err := task.CheckNeeds(all); {
	case err != nil:
		return "", fault.At("--service", err)
	case len(all) > 0 && (r.Network == agent.Unrestricted || !h.Runner.Can().CutNetwork):
		return "", fault.New(BadOption, "--service needs a network of the tests' own").Then("use the sandbox, and no unrestricted --test-network")
	}
	var tables strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		tables.WriteString("\n[needs." + name + "]\n")
		for field, v := range reflect.ValueOf(all[name]).Fields() {
			if !v.IsZero() {
				tables.WriteString(field.Tag.Get("toml") + " = " + tomlValue(reflect.Indirect(v).Interface()) + "\n")
			}
		}
	}
	return tables.String(), nil
}

func readServices(given string) (map[string]need.Keys, error) {
	if parts := shortService().FindStringSubmatch(given); parts != nil {
		port, _ := strconv.ParseInt(parts[2], 10, 64)
		return map[string]need.Keys{parts[1]: {Kind: string(need.Service), Run: parts[3], Port: port}}, nil
	}
	const largest = 1 << 20
	data, err := disk.ReadFile(given, largest)
	if err != nil {
		return nil, fault.New(BadOption, "--service %q is neither NAME:PORT=COMMAND nor a file that can be read: %w", given, err).
			Then("write one such as redis:6379=redis-server, or name a TOML file with [needs.NAME] tables")
	}
	var file struct {
		Needs map[string]need.Keys `toml:"needs"`
	}
	if err := tomlfile.Decode(given, data, &file); err != nil {
		return nil, err
	} else if len(file.Needs) == 0 {
		return nil, fault.New(BadOption, "%s has no [needs.NAME] table", given).Then(`write one with kind = "service", run and port`)
	}
	for name, keys := range file.Needs {
		if image.IsPath(keys.Image) && !filepath.IsAbs(keys.Image) {
			keys.Image = disk.Real(filepath.Dir(given)) + "/" + keys.Image
			file.Needs[name] = keys
		}
	}
	return file.Needs, nil
}

// tomlValue writes a value of a service's keys, which have been checked.
func tomlValue(v any) string {
	var items []string
	switch v := v.(type) {
	case string:
		return tomlfile.String(v)
	case []string:
		items = xslices.Map(v, tomlfile.String)
	case []any:
		items = xslices.Map(v, tomlValue)
	case map[string]string:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			items = append(items, strconv.Quote(name)+" = "+tomlfile.String(v[name]))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	default:
		return fmt.Sprint(v)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
