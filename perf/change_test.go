package perf

import (
	"math"
	"math/rand/v2"
	"testing"

	"leveret.example/leveret/perf/internal/must"
)

// noisyPairs drifts twofold, and has one run in twenty disturbed.
func noisyPairs(random *rand.Rand, metric Metric, headFactor, noise float64) Change {
	change := Change{Metric: metric}
	run := func(level float64) float64 {
		if random.IntN(20) == 0 {
			level /= 2
		}
		return level * math.Exp(noise*random.NormFloat64())
	}
	for range 32 {
		level := 1 + random.Float64()
		change.Base, change.Head = append(change.Base, run(level)), append(change.Head, run(level*headFactor))
	}
	change.judge(5)
	return change
}

func TestVerdictsOnANoisyMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		metric        Metric
		factor, noise float64
		want          Verdict
		ofThousand    int
	}{
		{Rate, 1, 0.03, Same, 995},
		{Rate, 0.99, 0.001, Same, 995}, // real, but under the threshold
		{Rate, 0.85, 0.03, Worse, 995},
		{Rate, 1.15, 0.03, Better, 995},
		{CPUPerMessage, 1.15, 0.03, Worse, 995},
		{P99, 0.85, 0.03, Better, 995},
		{Rate, 1, 0.5, Unsure, 800},
	} {
		verdicts, covered := map[Verdict]int{}, 0
		for range 1000 {
			change := noisyPairs(random, c.metric, c.factor, c.noise)
			verdicts[change.Verdict]++
			if truth := 100 * (c.factor - 1); change.Low <= truth && truth <= change.High {
				covered++
			}
		}
		if verdicts[c.want] < c.ofThousand || covered < 980 {
			t.Errorf("%+v: got %v, and %d intervals held the true change", c, verdicts, covered)
		}
	}
}

func TestOnlyAWorseVerdictIsARegression(t *testing.T) {
	comparison := Comparison{Changes: []Change{{Verdict: Better}, {Verdict: Same}, {Verdict: Unsure}}}
	must.Do(t, comparison.regressions())
	comparison.Changes = append(comparison.Changes, Change{Scenario: "topic", Metric: Rate, Percent: -15, Verdict: Worse})
	wantOneLine(t, comparison.regressions(), "regression: topic messages/s -15.0%")
}

func TestAMedianLeavesTheRunsInTheirOrder(t *testing.T) {
	values := []float64{9, 1, 3, 5}
	if got := median(values); got != 4 || values[0] != 9 {
		t.Errorf("got %v, and the values became %v", got, values)
	}
}
