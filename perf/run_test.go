package perf

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"leveret.example/leveret/perf/internal/must"
)

func TestRunAlternatesBrokersAndKeepsPasswordsOut(t *testing.T) {
	peer, child := startPeer(t, "other", RoleRelay) // it takes any login
	peer.URI = "amqp://ann:s3cret@" + child.AMQP
	var out strings.Builder
	config := RunConfig{Setup: quickSetup(t, &out), Scenarios: []string{counted(t, "few", "relay = true", "")},
		Peers: []Peer{peer}, Apart: true, JSONPath: filepath.Join(t.TempDir(), "new", "results.json")}
	config.Runs = 2
	must.Do(t, Run(t.Context(), config))

	var order []string
	for _, match := range regexp.MustCompile(`run \d/2 +(\w+)`).FindAllStringSubmatch(out.String(), -1) {
		order = append(order, match[1])
	}
	if got := strings.Join(order, " "); got != "leveret apart relay other apart relay other leveret" {
		t.Errorf("ran in the order %s", got)
	}
	report := must.Get(readReport(config.JSONPath))
	if report.Peers["other"] != "relay" || report.Machine.Cores == 0 || len(report.Rows[0].Entries) != 4 {
		t.Errorf("recorded %+v", report)
	}
	for _, entry := range report.Rows[0].Entries {
		if len(entry.Trials) != 2 || entry.Trials[1].Sent != 100 || entry.Median[Rate] <= 0 {
			t.Errorf("recorded %+v", entry)
		}
		if entry.Role == RolePeer && entry.Median[CPUPerMessage]+entry.Median[Memory] != 0 {
			t.Errorf("a peer with no process id has the costs %v", entry.Median)
		}
	}
	if strings.Contains(out.String()+string(must.Get(os.ReadFile(config.JSONPath))), "s3cret") {
		t.Error("the password is in the output")
	}
	var again strings.Builder
	must.Do(t, PrintReports(&again, []string{config.JSONPath}))
	if !strings.HasSuffix(out.String(), again.String()) {
		t.Errorf("the JSON prints as\n%s\nbut the run printed\n%s", again.String(), out.String())
	}
}

func TestABrokerThatFailsOneScenarioRunsTheRest(t *testing.T) {
	peer, _ := startPeer(t, "other", RoleRelay)
	config := RunConfig{Setup: quickSetup(t, io.Discard), Peers: []Peer{peer}, JSONPath: filepath.Join(t.TempDir(), "results.json"),
		Scenarios: []string{counted(t, "routed", "", "workload = 'topic'"), counted(t, "paced", "measure = 'latency'\npace = 0.5", "")}}
	wantOneLine(t, Run(t.Context(), config), "routed, unpinned: other failed")
	rows := must.Get(readReport(config.JSONPath)).Rows
	if rows[0].Entries[0].Median[Rate] == 0 || rows[0].Entries[1].Median != nil {
		t.Errorf("the first row is %+v", rows[0])
	}
	if len(rows[1].Entries[1].Trials) != 1 || !strings.Contains(rows[1].Notes[0], "50% of other's top rate") {
		t.Errorf("the second row is %+v", rows[1])
	}
}

func TestABadPeerStopsTheRunWithOneLine(t *testing.T) {
	_, live := startPeer(t, "", RoleLeveret)
	_, gone := startPeer(t, "", RoleRelay)
	must.Do(t, gone.Stop())
	for pair, want := range map[string]string{
		"p=amqp://ann:s3cret@" + live.AMQP:  "ACCESS_REFUSED",
		"p=amqp://ann:s3cret@" + gone.AMQP:  "connection refused",
		"p=amqp://ann:s3cret%@" + live.AMQP: "malformed URI",
		"amqp://ann:s3cret=@" + live.AMQP:   "NAME=URI",
		"relay=amqp://" + live.AMQP:         "is taken",
	} {
		peers, err := ParsePeers([]string{pair}, PeerDetails{})
		if err == nil {
			err = Run(t.Context(), RunConfig{Setup: quickSetup(t, io.Discard), Peers: peers})
		}
		wantOneLine(t, err, want)
	}
	_, err := ParsePeers(nil, PeerDetails{PIDs: map[string]int{"typo": 1}})
	wantOneLine(t, err, `no peer is named "typo"`)
}

// interrupter cancels a run when its first figure is shown.
type interrupter struct {
	strings.Builder
	cancel func()
}

func (i *interrupter) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "run 1/") {
		i.cancel()
	}
	return i.Builder.Write(text)
}

func TestAnInterruptedRunPrintsWhatItHas(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	out := &interrupter{cancel: cancel}
	config := RunConfig{Setup: quickSetup(t, out), Scenarios: []string{counted(t, "first", "", ""), counted(t, "second", "", "")}}
	config.Runs = 5
	err := Run(ctx, config)
	if text := out.String(); !errors.Is(err, context.Canceled) || !strings.Contains(text, "| 1 × 100 |") || strings.Contains(text, "second") {
		t.Errorf("got %v after\n%s", err, text)
	}
}

func TestEachCountOfShardsGetsAColumn(t *testing.T) {
	var out strings.Builder
	config := RunConfig{Setup: quickSetup(t, &out), Scenarios: []string{counted(t, "few", "", "")}, Shards: []int{3, 1, 3}}
	must.Do(t, Run(t.Context(), config))
	if !regexp.MustCompile(`Figure +\| +shards-1 \| +shards-3 \|\n`).MatchString(out.String()) {
		t.Errorf("printed\n%s", out.String())
	}
	config.Shards = []int{-1}
	wantOneLine(t, Run(t.Context(), config), "shards--1 failed")
}
