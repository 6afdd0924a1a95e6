package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/text"
	"github.com/trvs/trvs/internal/exchange/cohort"
)

func planCommand(a *app) *cobra.Command {
	return parent("plan", "Check a patch against an IDKMesh evaluator plan",
		planVerifyCommand(a), selfTestCommand(a, "patch-self-test", "semantic-version-self-test"))
}

func planVerifyCommand(a *app) *cobra.Command {
	var files cohort.Files
	var flags meshFlags
	cmd := &cobra.Command{
		Use:   "verify --work-unit F --result-manifest F --candidate-root D --evaluator-plan F --output F",
		Short: "Verify a worker's patch and logs, and write a VerificationResult",
		Long: "Verify a worker's patch and logs against a plan of version 0.2, 0.3 or 0.4. Nothing is run.\n\n" +
			"--strict also rejects a patch that does not apply to its revision, that meets an entry only with lines that it takes out\n" +
			"and puts back, or that would do other than it reads: a path with no a/ or b/ or with escapes, a new mode, a link, or a\n" +
			"line end that git does not know.\n\n" +
			"Exits 0 if the patch is supported, 1 if it is rejected, and 2, with no result, on an error.",
		Args: operands(), DisableFlagsInUseLine: true,
		RunE: a.inMeshStyle(func(ctx context.Context) error {
			strict, err := flags.strictness()
			if err != nil {
				return err
			}
			result, err := cohort.Root(flags.root).VerifyFiles(ctx, files, strict)
			if err != nil {
				return err
			}
			err = a.show(result, func() { a.out.Line("%s: %s; wrote %s", result.Status, result.Decision.Recommendation, files.Output) })
			if err != nil || result.Accepts() {
				return err
			}
			for _, f := range result.Findings {
				a.err.Line("  %s: %s", f.Category, text.Line(f.Summary))
			}
			return verdictNo
		}),
	}
	requiredFlag(cmd, &files.WorkUnit, "work-unit", "the WorkUnit's `FILE`")
	requiredFlag(cmd, &files.Manifest, "result-manifest", "the worker's ResultManifest `FILE`")
	requiredFlag(cmd, &files.Candidate, "candidate-root", "the `DIR` that the manifest's locators start from")
	requiredFlag(cmd, &files.Plan, "evaluator-plan", "the plan's `FILE`")
	requiredFlag(cmd, &files.Output, "output", "the `FILE` to write, under results/")
	writesFlag(cmd, "output")
	flags.addRoot(cmd)
	flags.addStrict(cmd, "also reject a patch that does not apply, or would do other than it reads")
	a.jsonFlag(cmd)
	return cmd
}

func selfTestCommand(a *app, aliases ...string) *cobra.Command {
	return &cobra.Command{
		Use: "self-test", Aliases: aliases, Short: "Route a plan of each version, and see an unknown version refused", Args: operands(),
		RunE: a.inMeshStyle(func(ctx context.Context) error {
			err := cohort.SelfTest(ctx)
			if err == nil {
				a.out.Line("OK: plans 0.2, 0.3 and 0.4 are routed and keep their meanings; 9.9 is refused")
			}
			return err
		}),
	}
}

// meshFlags are the flags that trvs adds to IDKMesh's commands.
type meshFlags struct {
	root   string
	strict bool
	cohort.Strict
}

func (f *meshFlags) addRoot(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.root, "root", ".", "the repository root, the `DIR` that paths start from")
}

func (f *meshFlags) addStrict(cmd *cobra.Command, usage string) {
	cmd.Flags().BoolVar(&f.strict, "strict", false, usage)
	cmd.Flags().StringArrayVar(&f.Sources, "source", nil, "with --strict, a git `REPO` that holds the source revision (default: the root, if it does)")
}

func (f *meshFlags) strictness() (*cohort.Strict, error) {
	if f.strict {
		return &f.Strict, nil
	}
	if len(f.Sources)+len(f.HiddenPlans) > 0 || f.AllowUnreplayed {
		return nil, fault.New(Usage, "a flag was given that has no effect without --strict").Then("add --strict")
	}
	return nil, nil
}

// inMeshStyle renders a command's refusals as IDKMesh's scripts expect them.
func (a *app) inMeshStyle(run func(context.Context) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		err := run(cmd.Context())
		if _, said := errors.AsType[status](err); err == nil || said {
			return err
		}
		if f, coded := errors.AsType[*fault.Error](err); coded {
			a.err.Line("ERROR: [%s] %s", f.Code, err)
			a.err.explain(f.Log, f.Next)
		} else {
			a.err.Line("ERROR: %s", err)
		}
		return couldNotJudge
	}
}
