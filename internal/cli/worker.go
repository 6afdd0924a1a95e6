package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/trvs/trvs/internal/cluster"
	"github.com/trvs/trvs/internal/core/fault"
	"github.com/trvs/trvs/internal/core/table"
	"github.com/trvs/trvs/internal/engine"
	"github.com/trvs/trvs/internal/judge/agent"
	"github.com/trvs/trvs/internal/study/run"
)

func workerCommand(a *app) *cobra.Command {
	var f clusterFlags
	var w cluster.Worker
	cmd := &cobra.Command{
		Use:   "worker --temporal HOST:PORT --store s3://BUCKET/FOLDER",
		Short: "Run the trials that eval and batch send to a cluster",
		Long: "Take trials from Temporal, run them on this machine, and put their evidence in the store.\n" +
			"Whoever can use that Temporal namespace and that store can use what --secret and --mount offer.\n\n" +
			"An interrupt lets the running trials finish, and a second leaves them to other workers.\n\n" +
			"Workers and clients find the store by AWS_ENDPOINT_URL (or AWS_ENDPOINT_URL_S3), AWS_REGION and AWS_CA_BUNDLE; the default\n" +
			"is Amazon's. Credentials, which need to get, put and list, come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and\n" +
			"AWS_SESSION_TOKEN, or else AWS_PROFILE. Only with TRVS_AWS_ROLE=1 is the role of the instance, container or pod asked for.\n\n" +
			"Temporal takes TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS (true or false). A key turns TLS on, and so does any of\n" +
			"TEMPORAL_TLS_SERVER_CA_CERT_PATH, TEMPORAL_TLS_SERVER_NAME, TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.",
		Example: "  trvs worker --temporal 127.0.0.1:7233 --store s3://trvs -j 8 --secret OPENAI_API_KEY",
		Args:    operands(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for _, name := range w.Offer.Secrets {
				if os.Getenv(name) == "" {
					return fault.New(agent.KeyMissing, "--secret takes the name of a variable that is set, and one given is not").Then("export it, and write its name alone")
				}
			}
			if w.Host, err = a.engine.Host(false); err != nil {
				return err
			}
			if w.Cluster, err = cluster.Connect(cmd.Context(), a.engine, f.Config); err != nil {
				return err
			}
			defer w.Close()
			w.Jobs, w.OnEnd = engine.Jobs(w.Jobs), func(e run.Entry) { a.err.Line("%s", entryLine("", e)) }
			a.err.Line("trvs: the worker %s takes %s at a time, with the %s runner", w.Name, table.Count(w.Jobs, "trial"), w.Runner)
			return w.Serve(cmd.Context(), a.engine.Grace)
		},
	}
	f.addAddresses(cmd)
	_ = cmd.MarkFlagRequired("temporal")
	jobsFlag(cmd, &w.Jobs)
	cmd.Flags().StringArrayVar(&w.Offer.Secrets, "secret", nil, "offer the variable of this `NAME`, such as an API key, to agents and tasks")
	cmd.Flags().StringArrayVar(&w.Offer.Mounts, "mount", nil, "let agents ask for this `path` of the machine, or any under it")
	a.runnerFlag(cmd)
	return cmd
}
