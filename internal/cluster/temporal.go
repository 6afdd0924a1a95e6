package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"

	"github.com/trvs/trvs/internal/cluster/s3"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/engine"
)

// Faults of a cluster.
const (
	// Invalid means that the address or the settings of Temporal cannot be used.
	Invalid fault.Code = "TEMPORAL_INVALID"
	// Unreachable means that Temporal does not answer.
	Unreachable fault.Code = "TEMPORAL_UNREACHABLE"
	// Refused means that Temporal refused a request, or ended the run's workflow.
	Refused fault.Code = "TEMPORAL_REFUSED"
	// NoWorkers means that no worker has the same store, queue and runner.
	NoWorkers fault.Code = "NO_WORKERS"
)

// Config says which cluster is meant. Clients and workers meet only if they agree on all of it, and on the runner.
type Config struct {
	Temporal string // HOST:PORT
	Store    string // s3://BUCKET/FOLDER
	Queue    string
}

// Cluster is an open connection to Temporal and to a store.
type Cluster struct {
	Config
	// Name is this process's, among the others.
	Name   string
	Runner string

	say      func(line string)
	remote   *remoteStore
	temporal client.Client
}

// Connect reaches both services, or says which it cannot.
func Connect(ctx context.Context, e *engine.Engine, config Config) (*Cluster, error) {
	runner, err := e.RunnerName(false)
	if err != nil {
		return nil, err
	}
	e.Status("connecting…")
	remote, err := s3.New(config.Store)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	c := &Cluster{Config: config, Runner: runner, say: e.Say, remote: &remoteStore{Store: remote}, Name: fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))}
	options, err := c.options()
	if err != nil {
		return nil, err
	}
	if c.temporal, err = client.DialContext(ctx, options); err != nil {
		return nil, c.explain(ctx, err)
	}
	if _, err = c.workers(ctx); err == nil {
		err = remote.Check(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection, and no work.
func (c *Cluster) Close() { c.temporal.Close() }

// options reads the variables that Temporal's own command line reads.
func (c *Cluster) options() (client.Options, error) {
	o := client.Options{
		HostPort: c.Temporal, Namespace: cmp.Or(os.Getenv("TEMPORAL_NAMESPACE"), client.DefaultNamespace), Identity: c.Name,
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)), WorkerHeartbeatInterval: -1,
	}
	if _, port, err := net.SplitHostPort(c.Temporal); err != nil || strings.Contains(c.Temporal, "/") || port == "" {
		return o, fault.New(Invalid, "%q is not the address of a Temporal server", c.Temporal).Then("write it as HOST:PORT, such as 127.0.0.1:7233")
	}
	key, name := strings.TrimSpace(os.Getenv("TEMPORAL_API_KEY")), os.Getenv("TEMPORAL_TLS_SERVER_NAME")
	ca, cert, certKey := os.Getenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH"), os.Getenv("TEMPORAL_TLS_CLIENT_CERT_PATH"), os.Getenv("TEMPORAL_TLS_CLIENT_KEY_PATH")
	if key != "" {
		o.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	secure, err := strconv.ParseBool(cmp.Or(os.Getenv("TEMPORAL_TLS"), strconv.FormatBool(key+name+ca+cert+certKey != "")))
	if err != nil {
		return o, fault.New(Invalid, "TEMPORAL_TLS is neither true nor false").Then("set it to one of those")
	}
	if o.ConnectionOptions.TLSDisabled = !secure; !secure {
		return o, nil
	}
	config := &tls.Config{ServerName: name, MinVersion: tls.VersionTLS12}
	if ca != "" {
		if config.RootCAs, err = s3.Authorities(ca); err != nil {
			return o, fault.New(Invalid, "TEMPORAL_TLS_SERVER_CA_CERT_PATH: %w", err).Then("give the path of a PEM file")
		}
	}
	if cert+certKey != "" {
		pair, err := tls.LoadX509KeyPair(cert, certKey)
		if err != nil {
			return o, fault.New(Invalid, "cannot read the certificate for Temporal: %w", err).
				Then("set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH to PEM files")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	o.ConnectionOptions.TLS = config
	return o, nil
}

// explain gives a code to an error from Temporal.
func (c *Cluster) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	code := serviceerror.ToStatus(err).Code()
	if known, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		code = known.Status().Code()
	}
	switch code {
	case codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.InvalidArgument, codes.Unimplemented:
		return fault.New(Refused, "Temporal at %s refused: %w", c.Temporal, err).Then("check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY")
	default:
		return fault.New(Unreachable, "cannot reach Temporal at %s: %w", c.Temporal, err).Then("check the address and the TEMPORAL_TLS variables, and that the server is up")
	}
}

func notFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// queue names the task queue. A worker with another runner or store is on another one, and so is never offered the work.
func (c *Cluster) queue() string {
	return fmt.Sprintf("trvs %s %s %s", c.Queue, c.Runner, c.remote.URL(""))
}

// workers names those that serve the queue. A busy one asks for no trials, but goes on asking for the workflow's own steps.
func (c *Cluster) workers(ctx context.Context) (names []string, err error) {
	const silence = 90 * time.Second // a poll lasts a minute
	var answer *workflowservice.DescribeTaskQueueResponse
	if answer, err = c.temporal.DescribeTaskQueue(ctx, c.queue(), enums.TASK_QUEUE_TYPE_WORKFLOW); err != nil {
		return nil, c.explain(ctx, err)
	}
	for _, p := range answer.GetPollers() {
		if time.Since(p.GetLastAccessTime().AsTime()) < silence {
			names = append(names, p.GetIdentity())
		}
	}
	return names, nil
}

// retrying waits out the outages that do meets.
func (c *Cluster) retrying(ctx context.Context, do func() error) error {
	return retryWhile(ctx, c.say, outage, do)
}
