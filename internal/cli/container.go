package cli

import (
	"context"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trvs/trvs/internal/cluster"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/serve/web"
	"github.com/trvs/trvs/internal/study/batch"
)

// containerFlag adds --container, and lets each command that uses the sandbox or its cache run in one.
func (a *app) containerFlag(root *cobra.Command) {
	setting := strings.TrimSpace(os.Getenv(engine.ContainerVariable))
	root.PersistentFlags().Func("container", "run in Podman or Docker, as macOS does by default; give =`IMAGE` to choose the image, or =off for no container", nonEmpty(&setting, "it names no image"))
	root.PersistentFlags().Lookup("container").NoOptDefVal = "on"
	var wrap func(*cobra.Command)
	wrap = func(cmd *cobra.Command) {
		for _, child := range cmd.Commands() {
			wrap(child)
		}
		here := cmd.RunE
		if here == nil || cmd.Flags().Lookup("runner") == nil && !ofCache(cmd) {
			return
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			// The demo's own commands run where it does.
			if a.placed || cmd.Name() == "compare" && !slices.ContainsFunc(args, engine.IsEpisode) {
				return here(cmd, args)
			}
			a.placed = true
			c := contained(cmd, args, os.Args[1:])
			c.Setting = setting
			switch ran, code, err := a.engine.Contain(cmd.Context(), c); {
			case err != nil || ran && code == 0:
				return err
			case ran:
				return status(code)
			}
			return here(cmd, args)
		}
	}
	wrap(root)
	root.AddCommand(&cobra.Command{Use: engine.ContainerLink, Hidden: true, RunE: func(*cobra.Command, []string) error { return engine.ServeContainerLink() }})
}

func ofCache(cmd *cobra.Command) bool {
	return cmd.Name() == "pull" || slices.Contains(strings.Fields(cmd.CommandPath()), "cache")
}

// given has the values of a command line's flags.
type given map[string][]string

// givenFlags reads the command line again, since a flag that sets its value through a function keeps no text.
func givenFlags(cmd *cobra.Command, line []string) given {
	g, flags := given{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	_ = flags.ParseAll(spreadAgent(line), func(f *pflag.Flag, value string) error { // it has been parsed before
		g[f.Name] = append(g[f.Name], value)
		return nil
	})
	return g
}

func (g given) last(name string) string { return append([]string{""}, g[name]...)[len(g[name])] }

func (g given) on(name string) bool {
	on, _ := strconv.ParseBool(g.last(name))
	return on
}

// contained says what a command line names.
func contained(cmd *cobra.Command, args, line []string) engine.Contained {
	g := givenFlags(cmd, line)
	who := agent.Options{
		Argv: g["agent"], Preset: g.last("preset"), Model: g.last("model"), BaseURL: g.last("base-url"), PromptFile: g.last("prompt"),
		Env: g["env"], Secrets: g["secret"], Mounts: g["mount"], AllowHosts: g["allow-host"],
		Variations: agent.Variations{Files: g["file"], MCPConfig: g.last("mcp-config"), Skills: g["skill"], Args: g["arg"]},
	}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && (cmd.Flags().Lookup("preset") != nil || cmd.Name() == "shell") {
		args, who.Argv = args[:dash], append(slices.Clone(args[dash:]), who.Argv...)
	}
	c := engine.Contained{
		Args: line, Sources: slices.Concat(args[:min(1, len(args))], g["suite"]), Saved: g["run"], Agents: []agent.Options{who},
		Services: g["service"], Candidates: g.last("candidates"), Language: g.last("language"), Commands: slices.Concat(g["test"], g["setup"]),
		Images: g["image"], Dockerfiles: g["dockerfile"], Cluster: slices.Concat(g["temporal"], g["store"]), GitHub: g.on("gh"),
		OfCache: ofCache(cmd), Delegates: len(g["temporal"]) > 0 && cmd.Name() != "worker" && cmd.Name() != "choose",
	}
	// Any other flag says in its help whether it takes a path.
	for name, values := range g {
		f := cmd.Flags().Lookup(name)
		kind, _ := pflag.UnquoteUsage(f)
		if _, written := f.Annotations[writes]; !written && slices.Contains([]string{"file", "folder", "dir"}, strings.ToLower(kind)) && name != "report" {
			c.Inputs = append(c.Inputs, values...)
		}
	}
	if f := cmd.Flags().Lookup("output"); f != nil {
		c.Output = f.Value.String()
	}
	particular(&c, cmd, args, g)
	if slices.ContainsFunc(c.Saved, cluster.IsStored) {
		c.Cluster = append(c.Cluster, c.Saved...)
	}
	return c
}

// particular says what the operands are, where the first is not a suite or a task.
func particular(c *engine.Contained, cmd *cobra.Command, args []string, g given) {
	first := append(slices.Clone(args), ".")[0]
	switch cmd.Name() {
	case "choose":
		c.Sources, c.Either, c.ReadsInput, c.Agents[0].Argv = nil, []string{first}, !g.on("yes"), nil
		set, _ := batch.Named(g["agent"])
		for _, candidate := range set {
			c.Agents = append(c.Agents, candidate.With(c.Agents[0]))
		}
	case "mine":
		c.Sources, c.Repositories = nil, args
	case "new":
		if c.Output == "" {
			c.Output, first = first, "."
		}
		c.Sources, c.Repositories, c.Output, c.Published = nil, []string{first}, "", c.Output
	case "compare":
		c.Sources, c.Saved, c.Output, c.Published = nil, args, "", c.Output
	case "verify-run", "verify-episode", "review", "rescore":
		c.Sources, c.Saved = g["suite"], args
	case "needs":
		if len(args) == 2 && g.on("lock") {
			c.Published, args = args[1], args[:1]
		}
		c.Inputs = append(c.Inputs, args...)
	case "demo":
		c.Language, c.Temporary = "go", c.Output == ""
	case "pull":
		c.Sources, c.Images = nil, args
	case "harbor":
		c.Images = nil // it is only written in the tasks
	case "shell":
		if c.ReadsInput, c.Interactive = true, true; engine.IsEpisode(first) {
			c.Sources, c.Saved = nil, args
		}
	case "worker":
		c.Agents = append(c.Agents, agent.WithKeys(g["secret"])...)
	case "serve":
		port, _ := strconv.Atoi(cmd.Flags().Lookup("port").Value.String())
		access := web.Access{Host: cmd.Flags().Lookup("host").Value.String(), Port: port, Remote: g.on("allow-remote"), Token: os.Getenv(web.TokenVariable)}
		if c.ReadsInput = !g.on("ors") && !access.Remote && len(g["host"])+len(g["port"]) == 0; !c.ReadsInput {
			c.Listen = func() (net.Listener, error) { return access.Listen(cmd.Context()) }
		}
	}
}

// listen opens serve's port, which for a container is open already outside it.
func listen(ctx context.Context, access web.Access) (net.Listener, error) {
	if l, err := engine.ContainerListener(); err != nil || l != nil {
		return l, err
	}
	return access.Listen(ctx)
}
