package doctor

import (
	"path/filepath"
	"slices"

	"github.com/trvs/trvs/internal/host/container"
)

// engineCheck tells a machine that has no sandbox of the container that could hold one. It starts no engine.
func engineCheck(system string, sandbox []Check) []Check {
	_, inside := container.Inside()
	if inside || !slices.ContainsFunc(sandbox, func(c Check) bool { return c.Group == Sandbox && c.Needed && !c.OK }) {
		return nil
	}
	c := Check{Group: Sandbox, Name: "container", Detail: "the sandbox can run in Podman or Docker, but neither is on PATH", Fix: container.HowToGet(system)}
	if engines := container.Installed(); len(engines) > 0 {
		c.Detail = "the sandbox can run in " + filepath.Base(engines[0]) + ", which is installed"
		c.Fix = "see that it is running, and check it with `trvs doctor --container`"
	}
	return []Check{c}
}

// inContainer adds what differs where trvs has made the machine, and drops the advice that cannot be taken there.
func (r *Report) inContainer() {
	for i, c := range r.Checks {
		if c.Name == "cgroups" {
			r.Checks[i].Fix = ""
		}
	}
	r.Add(Check{Group: Toolchains, Name: "container", OK: true, Detail: "this is a container, whose image gets a project's languages when they are first needed"},
		Check{Group: Agents, Name: "presets", OK: true, Detail: "each is installed in the image when first used; try one with `trvs doctor --preset NAME`"})
}
