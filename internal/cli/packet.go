package cli

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/exchange/packet"
)

func packetCommand(a *app) *cobra.Command {
	return parent("packet", "Build a reproducible source packet, or put one through the gates", packetBuildCommand(a), packetAcceptCommand(a))
}

func packetBuildCommand(a *app) *cobra.Command {
	var output, config string
	cmd := &cobra.Command{
		Use:   "build [DIR] [-o FILE]",
		Short: "Write a source tree and its manifest as a ZIP that any extraction rebuilds",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: folders,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			c, err := packet.ReadConfig(cmp.Or(config, filepath.Join(dir, packet.ConfigFile)))
			if err != nil {
				return err
			}
			built, err := packet.Build(cmd.Context(), dir, c, output)
			if err != nil {
				return err
			}
			return a.show(built, func() {
				t := new(table.Table)
				t.Row(label("packet"), built.Packet+", with "+table.Count(built.Entries, "file"))
				t.Row(label("sha256"), built.SHA256)
				if len(built.LeftOut) > 0 {
					t.Row(label("left out"), table.Some(built.LeftOut)+" (links and special files)")
				}
				a.out.Table(t)
			})
		},
	}
	outputFlag(cmd, &output, "the `FILE` to write (default DIR/dist/<its name>.zip)")
	cmd.Flags().StringVar(&config, "config", "", "a `FILE` to read in place of DIR/"+packet.ConfigFile)
	a.jsonFlag(cmd)
	return cmd
}

func packetAcceptCommand(a *app) *cobra.Command {
	var o packet.Options
	var config string
	cmd := &cobra.Command{
		Use:   "accept PACKET [--engine DIR] [--gate Gn]…",
		Short: "Run gates G1 to G7 on a packet, from clean extractions",
		Long: "Run gates G1 to G7 on a packet. G5 and G6 run its tests with your rights, in no sandbox;\n" +
			"--gate G2,G3,G4,G7 runs none of its code. They run in order, up to the first that fails.\n\n" +
			"- G1: the manifest has the right version, and its entries are well formed, sorted, unique and as many as it says.\n" +
			"- G2: the archive and the manifest name the same files, with the same hashes.\n" +
			"- G3: every entry is made by Unix with the fixed date, has the manifest's mode, and is in order.\n" +
			"- G4: the archive is safe to read, and has the required files, enough test files, and nothing that is to be left out.\n" +
			"- G5: without the engine, no test fails or crashes and, if an engine is declared, some test is skipped.\n" +
			"- G6: with the engine, if one is declared, no test fails, crashes or is skipped.\n" +
			"- G7: Go's ZIP library and unzip extract the same, and each extraction builds to the delivered SHA-256.\n\n" +
			"Exits 0 if it is ACCEPTED, 1 if REJECTED, and 2 if a gate could not be run.",
		Args: operands("PACKET"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if config != "" {
				if o.Config, err = packet.ReadConfig(config); err != nil {
					return err
				}
			}
			o.Starting = func(g packet.Gate) { a.err.Status(g.ID + " " + g.Name + "…") }
			result, err := packet.Accept(cmd.Context(), args[0], o)
			if err != nil {
				return err
			}
			if err := a.show(result, func() { a.showAcceptance(result) }); err != nil {
				return err
			}
			for _, g := range result.Gates {
				if g.Tests != nil {
					a.explainBattery(g.Tests)
				}
			}
			return map[packet.Verdict]error{packet.Rejected: verdictNo, packet.Undecided: couldNotJudge}[result.Verdict]
		},
	}
	cmd.Flags().StringVar(&o.Engine, "engine", "", "the optional engine's `DIR` (default: what its variable holds)")
	cmd.Flags().StringVar(&o.Engine, "forge", "", "the same as --engine `DIR`")
	cmd.Flags().StringSliceVar(&o.Gates, "gate", nil, "run only G1 and this `GATE`; may be repeated")
	cmd.Flags().BoolVar(&o.Keep, "keep", false, "keep the extractions")
	cmd.Flags().StringVar(&config, "config", "", "judge by this `FILE` in place of the packet's own "+packet.ConfigFile)
	choices(cmd, "gate", packet.GateIDs()...)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) showAcceptance(r *packet.Acceptance) {
	t := new(table.Table)
	var passed []string
	for _, g := range r.Gates {
		style := map[packet.State]table.Style{packet.Pass: table.Green, packet.Fail: table.Red, packet.Unavailable: table.Yellow}[g.State]
		t.Row(g.ID, label(g.Name), table.Cell{Text: strings.ReplaceAll(string(g.State), "_", " "), Style: style}, g.Detail)
		if g.State == packet.Pass {
			passed = append(passed, g.ID)
		}
	}
	a.out.Table(t)
	if r.Kept != "" {
		a.out.Line("the extractions are in %s", r.Kept)
	}
	if r.Verdict == packet.Accepted && !r.Complete {
		a.out.Line("%s by %s only", r.Verdict, strings.Join(passed, ", "))
	} else {
		a.out.Line("%s", r.Verdict)
	}
}
