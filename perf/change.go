package perf

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

const (
	confidence = 0.99
	// minPairs is the fewest whose median has an interval at that confidence.
	minPairs = 8
)

// Verdict is what a change amounts to.
type Verdict string

// The verdicts.
const (
	Worse  Verdict = "worse"
	Better Verdict = "better"
	// Same rules out a loss of twice the threshold. Unsure does not.
	Same   Verdict = "same"
	Unsure Verdict = "unsure"
)

// Change is how one figure moved from the base build to the head.
type Change struct {
	Scenario string `json:"scenario"`
	Metric   Metric `json:"metric"`
	// Base and Head are the runs, pair by pair.
	Base []float64 `json:"base"`
	Head []float64 `json:"head"`
	// Percent is the median of the pairs' changes, and Low and High bound it with 99% confidence.
	Percent float64 `json:"percent"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Verdict Verdict `json:"verdict"`
}

// judge works on each pair's ratio, from which the machine's drift cancels, and on their median,
// which a few disturbed runs do not move. It assumes nothing about the shape of the noise.
func (c *Change) judge(thresholdPercent float64) {
	percents := make([]float64, len(c.Base))
	for i := range percents {
		percents[i] = 100 * (c.Head[i]/c.Base[i] - 1)
	}
	summary := summarise(percents)
	c.Percent, c.Low, c.High = summary.Center, summary.Lo, summary.Hi

	leastGain, mostGain := c.Low, c.High
	if !c.Metric.higherIsBetter() {
		leastGain, mostGain = -c.High, -c.Low
	}
	matters := math.Abs(c.Percent) >= thresholdPercent
	switch {
	case matters && mostGain < 0:
		c.Verdict = Worse
	case matters && leastGain > 0:
		c.Verdict = Better
	case leastGain > -2*thresholdPercent:
		c.Verdict = Same
	default:
		c.Verdict = Unsure
	}
}

// summarise returns the median and its interval. It copies the values, which benchmath would sort.
func summarise(values []float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), confidence)
}

func median(values []float64) float64 { return summarise(values).Center }

func (c Change) interval() string { return fmt.Sprintf("%+.1f%% to %+.1f%%", c.Low, c.High) }

// judged returns the metrics on which builds are compared.
func (m Measure) judged() []Metric {
	switch m {
	case MeasureRate:
		return []Metric{Rate, CPUPerMessage} // the second shows what a busy generator hides in the first
	case MeasureIdle:
		return []Metric{Memory} // idle CPU is too near zero for a ratio
	}
	return m.headline()
}
