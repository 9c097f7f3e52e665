package perf

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"leveret.example/leveret/perf/internal/must"
)

func TestFeatureScenariosDeliverEveryMessage(t *testing.T) {
	names := []string{"dead-letter", "priorities", "transactions", "rpc", "direct-reply-to", "tls"}
	for _, scenario := range must.Get(selectScenarios(names, Overrides{}, nil)) {
		t.Run(scenario.Name, func(t *testing.T) {
			scenario.Load.Warmup, scenario.Load.Duration, scenario.Load.Messages = 0, 0, 2500
			unpinned := stage{dataDir: quickSetup(t, io.Discard).DataDir, pinning: Unpinned}
			must.Do(t, unpinned.with(t.Context(), freshBroker(RoleLeveret, leveret), scenario, func(r *running) error {
				result, err := r.runLoad(t.Context(), scenario.Load)
				if err == nil && (result.Received != 2500 || strings.HasPrefix(r.URI, "amqps://") != (scenario.Name == "tls")) {
					t.Errorf("at %s: %s", r.URI, result.Summary())
				}
				return err
			}))
		})
	}
}

func TestAPeerRunsATLSScenarioOnlyByAmqps(t *testing.T) {
	unpinned := stage{dataDir: t.TempDir(), pinning: Unpinned}
	must.Do(t, unpinned.with(t.Context(), freshBroker(RoleLeveret, leveret), Scenario{TLS: true}, func(r *running) error {
		plain := "amqp://" + r.child.AMQP
		config := RunConfig{Setup: quickSetup(t, io.Discard), Scenarios: []string{counted(t, "few", "tls = true", "")},
			JSONPath: filepath.Join(t.TempDir(), "results.json")}
		run := func(tlsURI string, caFiles map[string]string) error {
			details := PeerDetails{TLSURIs: []string{"secure=" + tlsURI}, CAFiles: caFiles}
			config.Peers = must.Get(ParsePeers([]string{"secure=" + plain, "plain=" + plain}, details))
			return Run(t.Context(), config)
		}
		wantOneLine(t, run(plain, nil), "starts with amqps://")
		wantOneLine(t, run(r.URI, nil), "certificate")
		must.Do(t, run(r.URI, map[string]string{"secure": r.CAFile}))
		row := must.Get(readReport(config.JSONPath)).Rows[0]
		if len(row.Entries) != 2 || row.Entries[1].Name != "secure" || row.Entries[1].Median[Rate] == 0 ||
			row.Notes[0] != "plain was left out: its amqps URI was not given" {
			t.Errorf("the row is %+v", row)
		}
		return nil
	}))
}
