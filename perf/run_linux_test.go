package perf

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"leveret.example/leveret/bench"
	"leveret.example/leveret/perf/internal/must"
	"leveret.example/leveret/perf/process"
)

func TestEveryBuiltInScenarioGivesItsFigures(t *testing.T) {
	setup := quickSetup(t, io.Discard)
	stage := must.Get(stagesFor(Unpinned, setup.DataDir))[0]
	for _, scenario := range must.Get(selectScenarios(nil, setup.Overrides, func(Scenario) bool { return true })) {
		want := []Metric{scenario.Measure.headline()[0], Memory}
		if scenario.Measure.runsLoad() {
			scenario.Load.Warmup, scenario.Load.Duration, scenario.Load.Messages = 0, 0, 20
			shrink(&scenario.Load)
		}
		if scenario.Measure.runsLoad() && scenario.Beside == "" {
			want = append(want, CPUPerMessage)
		}
		trial, err := stage.measure(t.Context(), freshBroker(RoleLeveret, leveret), scenario)
		for _, metric := range want {
			if _, measured := trial.Figures[metric]; err != nil || !measured {
				t.Errorf("%s has no %s: %v", scenario.Name, metric, err)
			}
		}
		if sent := scenario.Load.Messages * int64(scenario.Load.Producers); trial.Sent != sent {
			t.Errorf("%s sent %d of %d", scenario.Name, trial.Sent, sent)
		}
	}
}

func shrink(load *bench.Config) {
	load.Producers, load.Consumers = min(load.Producers, 20), min(load.Consumers, 20)
	load.Bindings, load.Keys = min(load.Bindings, 1000), min(load.Keys, 1000)
}

func TestPinningLastsOnlyForTheRun(t *testing.T) {
	stages, err := stagesFor(Pinned, t.TempDir())
	if err != nil {
		t.Skip(err)
	}
	peer, child := startPeer(t, "other", RoleRelay)
	peer.PID = child.PID()
	before := must.Get(process.Cores(os.Getpid()))
	for _, b := range []broker{{Peer: peer, role: RolePeer}, freshBroker(RoleLeveret, leveret)} {
		must.Do(t, stages[0].with(t.Context(), b, Scenario{}, func(r *running) error {
			if got := slices.Concat(must.Get(process.Cores(r.PID)), must.Get(process.Cores(os.Getpid()))); !slices.Equal(got, before[:2]) {
				t.Errorf("%s and the generator are on %v", b.Name, got)
			}
			return nil
		}))
	}
	for _, pid := range []int{os.Getpid(), peer.PID} {
		if got := must.Get(process.Cores(pid)); !slices.Equal(got, before) {
			t.Errorf("process %d is left on %v", pid, got)
		}
	}
}

func TestAPeerIsLeftWithoutTheQueuesThatItHeld(t *testing.T) {
	peer, _ := startPeer(t, "other", RoleLeveret)
	r := &running{broker: broker{Peer: peer, role: RolePeer}}
	scenario := must.Get(selectScenarios([]string{"queued-1gb"}, quickSetup(t, io.Discard).Overrides, nil))[0]
	scenario.Idle.Queues = queuesPerAnswer + 3
	must.Do(t, r.holding(t.Context(), scenario, &Trial{}, func() error {
		must.Do(t, r.checkDepth(t.Context(), r.queueName(0), 100))
		wantOneLine(t, r.checkDepth(t.Context(), r.queueName(scenario.Idle.Queues), 1), "holds 0 of the 1")
		return nil
	}))
	for _, i := range []int{0, scenario.Idle.Queues} {
		wantOneLine(t, r.checkDepth(t.Context(), r.queueName(i), 1), "NOT_FOUND")
	}
}

func TestCompareRecordsEveryPair(t *testing.T) {
	var out strings.Builder
	config := CompareConfig{Setup: quickSetup(t, &out), BaseBinary: leveret, Scenarios: []string{counted(t, "few", "", "")},
		ThresholdPercent: 1e9} // no noise reaches it
	wantOneLine(t, Compare(t.Context(), config), "at least 8 pairs")
	config.Runs = minPairs + 1
	must.Do(t, Compare(t.Context(), config))
	text := strings.Join(strings.Fields(out.String()), " ")
	if !strings.Contains(text, "| few | messages/s | same |") || !strings.Contains(text, "| few | CPU/message | same |") ||
		strings.Count(text, "% | 9 |") != 2 || strings.Contains(text, "Inf") {
		t.Errorf("printed\n%s", out.String())
	}
}

func TestProfileCapturesEveryKindUnderLoad(t *testing.T) {
	var out strings.Builder
	config := ProfileConfig{Setup: quickSetup(t, &out), Scenario: "pingpong", Seconds: 1, Top: 3, Dir: t.TempDir()}
	must.Do(t, Profile(t.Context(), config))
	for _, file := range []string{"cpu.pprof", "alloc.pprof", "block.pprof", "mutex.pprof", "trace.out"} {
		if found := must.Get(filepath.Glob(filepath.Join(config.Dir, "pingpong-*", file))); len(found) != 1 || must.Get(os.Stat(found[0])).Size() == 0 {
			t.Errorf("%s is missing or empty", file)
		}
	}
	if !strings.Contains(out.String(), "[shard ") || !strings.Contains(out.String(), "go tool pprof -http") {
		t.Errorf("printed\n%s", out.String())
	}
}
