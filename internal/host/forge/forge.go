// Package forge lowers WRL worlds: with the lowering built into trvs, or with
// the Forge engine that $TRVS_FORGE_DIR names, through its LowerResultV1.
//
// Source that does not lower is a result. An engine that is missing, of another
// API or broken is an error, and the built-in one never stands in for it.
package forge

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trvs/trvs/internal/core/canon"
	"github.com/trvs/trvs/internal/core/clip"
	"github.com/trvs/trvs/internal/core/digest"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/wrl"
)

// Variable names the folder of an outside engine.
const Variable = "TRVS_FORGE_DIR"

// Unavailable means that the engine that TRVS_FORGE_DIR names is missing, broken or of another API.
const Unavailable fault.Code = "ENGINE_UNAVAILABLE"

// Timeout bounds one call of an outside engine.
const Timeout = time.Minute

//go:embed lower.py
var script string

// Engine lowers worlds. It is safe for concurrent use.
type Engine struct {
	Dir     string // absolute; empty for the built-in one
	Version string // such as v0.7.0-alpha.5
}

// Builtin returns the engine that needs nothing installed.
func Builtin() *Engine { return &Engine{Version: wrl.EngineVersion} }

// Find returns the engine that [Variable] names, or else the built-in one.
func Find(ctx context.Context) (*Engine, error) {
	dir := os.Getenv(Variable)
	if dir == "" {
		return Builtin(), nil
	}
	return Open(ctx, dir)
}

// Open checks the outside engine in dir, and asks for its version.
func Open(ctx context.Context, dir string) (*Engine, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	e := &Engine{Dir: dir}
	if _, err := os.Stat(filepath.Join(dir, "forge_api.py")); err != nil {
		return nil, e.broken("it holds no forge_api.py")
	}
	doc, err := e.call(ctx, "profile "+wrl.Profile+"\n")
	if err != nil {
		return nil, err
	}
	if e.Version, _ = doc.Field("engine_version").Text(); e.Version == "" {
		return nil, e.broken("its results have no engine_version")
	}
	return e, nil
}

// Boundary names the engine's API, result format and version, as receipts do.
func (e *Engine) Boundary() string {
	return "api-" + wrl.APIVersion + "@lower-" + wrl.ResultVersion + "@engine-" + strings.TrimPrefix(e.Version, "v")
}

// Result is what an engine makes of a source.
type Result struct {
	// Refusal says why the source does not lower. If it is set, nothing else is.
	Refusal *fault.Error
	ID      string
	// Document returns the engine's whole result.
	Document func() canon.Value
}

// Lower lowers one source.
func (e *Engine) Lower(ctx context.Context, source string) (Result, error) {
	// What is too large, or not text, cannot cross the boundary and gets the built-in refusal.
	if e.Dir != "" && len(source) <= wrl.MaxSourceBytes && utf8.ValidString(source) {
		return e.lowerOutside(ctx, source)
	}
	world, err := wrl.Lower(source)
	if refusal, refused := errors.AsType[*fault.Error](err); refused {
		return Result{Refusal: refusal}, nil
	}
	return Result{ID: world.ID, Document: world.Result}, nil
}

func (e *Engine) lowerOutside(ctx context.Context, source string) (Result, error) {
	doc, err := e.call(ctx, source)
	if err != nil {
		return Result{}, err
	}
	ok, stated := doc.Field("ok").Bool()
	if stated && !ok {
		return Result{Refusal: fault.New(cmp.Or(fault.Code(doc.Field("error_presentation").Field("code").Str()), wrl.Internal), "%s", doc.Field("error").Str()).Then("correct the world's source")}, nil
	}
	id, _ := doc.Field("semantic_artifact_id").Text()
	digits, named := strings.CutPrefix(id, "sem-")
	if _, err := digest.ParseHex(digits); !ok || !named || err != nil {
		return Result{}, e.broken("its result has neither a semantic_artifact_id nor an error")
	}
	return Result{ID: id, Document: func() canon.Value { return doc }}, nil
}

func (e *Engine) call(parent context.Context, source string) (canon.Value, error) {
	ctx, cancel := context.WithTimeout(parent, Timeout)
	defer cancel()
	stdout, stderr := clip.New(canon.MaxBytes, 0), clip.New(0, 4<<10)
	cmd := exec.CommandContext(ctx, "python3", "-B", "-c", script, e.Dir, wrl.APIVersion)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = e.Dir, strings.NewReader(source), stdout, stderr, time.Second
	if err := cmd.Run(); parent.Err() != nil {
		return canon.Value{}, parent.Err()
	} else if ctx.Err() != nil {
		return canon.Value{}, e.broken("it gave no answer within %s", Timeout)
	} else if err != nil {
		log := stderr.Log().Ending()
		return canon.Value{}, e.broken("%s", cmp.Or(log[strings.LastIndexByte(log, '\n')+1:], err.Error()))
	}
	doc, err := canon.Parse(stdout.Log().Data)
	if version, _ := doc.Field("result_version").Text(); err != nil || version != wrl.ResultVersion {
		return doc, e.broken("its result is of version %q, and trvs reads %s", version, wrl.ResultVersion)
	}
	return doc, nil
}

func (e *Engine) broken(format string, args ...any) error {
	return fault.New(Unavailable, "the Forge engine in %s cannot be used: %s", e.Dir, fmt.Sprintf(format, args...)).
		Then("set %s to the folder of a working engine, or unset it to use the built-in one", Variable)
}
