package cohort

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/plan"
)

// selfTest means that this build of trvs routes a plan wrongly.
var selfTest = rule{"SELF_TEST_FAILED", "this build of trvs is faulty: report it"}

// SelfTest validates a cohort and verifies a fix and a decoy under each version
// of plan, and sees version 9.9 refused. It works in a temporary folder.
func SelfTest(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "trvs-self-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Mkdir(filepath.Join(dir, sampleFiles.Candidate), 0o700); err != nil {
		return err
	}
	for _, c := range []struct {
		version        plan.Version
		patch          string
		known, accepts bool
	}{
		{plan.WholeLines, sampleFix, true, true}, {plan.WholeLines, sampleDecoy, true, false},
		{plan.Substrings, sampleFix, true, true}, {plan.Substrings, sampleDecoy, true, true},
		{plan.Transitions, sampleFix, true, true}, {plan.Transitions, sampleDecoy, true, false},
		{"9.9", sampleFix, false, false},
	} {
		for name, content := range sample(c.version, "self-test", c.patch) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				return err
			}
		}
		_, invalid := Root(dir).Validate(ctx, "cohort.json", Options{})
		result, failed := Root(dir).VerifyFiles(ctx, sampleFiles, nil)
		if !c.known {
			err = selfTest.holds(fault.CodeOf(failed) == plan.UnknownVersion && fault.CodeOf(errors.Unwrap(invalid)) == plan.UnknownVersion, "it was not refused")
		} else if err = selfTest.about(cmp.Or(invalid, failed)); err == nil {
			err = selfTest.same("the verdict of support", result.Accepts(), c.accepts)
		}
		if err != nil {
			return fault.At("plan "+string(c.version), err)
		}
	}
	return nil
}
