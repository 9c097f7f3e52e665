package bench

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strconv"
)

// MaxReportRuns is how many runs a report has colours for.
const MaxReportRuns = 8

//go:embed report.html
var reportSource string

var reportTemplate = template.Must(template.New("report").Parse(reportSource))

type reportPage struct {
	Runs           []reportRun
	Charts         []chart
	LatencyColumns []string
}

type reportRun struct {
	*Result
	Rate      string
	Facts     []fact
	Latencies []latencyRow
}

// WriteReport writes one HTML page, which needs no other file and no script, with the runs overlaid.
func WriteReport(w io.Writer, results ...*Result) error {
	if err := within("number of runs", len(results), 1, MaxReportRuns); err != nil {
		return err
	}
	page := reportPage{LatencyColumns: latencyColumns}
	var throughput, tail, delivery, confirm, churn []series
	for i, result := range results {
		page.Runs = append(page.Runs, reportRun{result, groupedRate(result.PerSecond), result.facts(), result.latencyRows()})
		throughput = append(throughput, result.throughputSeries(i)...)
		tail = append(tail, result.overTime(i, func(s Sample) (float64, bool) { return s.Latency.P99, s.Latency.Count > 0 && !s.Sliver() }))
		for curves, latency := range map[*[]series]Latency{&delivery: result.Latency, &confirm: result.ConfirmLatency, &churn: result.ChurnLatency} {
			curve, err := latency.curve(i)
			if err != nil {
				return fmt.Errorf("run %d: %w", i+1, err)
			}
			*curves = append(*curves, curve)
		}
	}
	for _, c := range []chart{
		newChart("Throughput", "Messages a second: received, and dashed, sent.", throughput, secondsAxis, rateAxis),
		newChart("Delivery latency by percentile", "The measured window, up to the slowest message.", delivery, percentileAxis, latencyAxis),
		newChart("Delivery latency over time", "The p99 of each interval.", tail, secondsAxis, latencyAxis),
		newChart("Confirm latency by percentile", "From publish to confirm.", confirm, percentileAxis, latencyAxis),
		newChart("Churn latency by percentile", "One creation and removal.", churn, percentileAxis, latencyAxis),
	} {
		if len(c.Lines) > 0 {
			page.Charts = append(page.Charts, c)
		}
	}
	return reportTemplate.Execute(w, page)
}

func (r *Result) throughputSeries(run int) []series {
	rateOf := func(count func(Sample) int64) series {
		// The drain's rate is not the workload's.
		return r.overTime(run, func(s Sample) (float64, bool) { return perSecond(float64(count(s)), s.Seconds), s.Phase != Draining })
	}
	if r.Sent+r.Received == 0 {
		return []series{rateOf(func(s Sample) int64 { return s.Churned })}
	}
	sent := rateOf(func(s Sample) int64 { return s.Sent })
	sent.dashed = true
	return []series{sent, rateOf(func(s Sample) int64 { return s.Received })}
}

func (r *Result) overTime(run int, value func(Sample) (y float64, shown bool)) series {
	line := series{run: run}
	for _, sample := range r.Samples {
		if y, shown := value(sample); shown {
			line.points = append(line.points, point{sample.Elapsed, y})
		}
	}
	return line
}

// curve has the number of nines as its x: 2 is p99.
func (l Latency) curve(run int) (series, error) {
	line := series{run: run}
	histogram, err := l.Histogram()
	if err != nil || l.Count == 0 {
		return line, err
	}
	const steps = 200
	last := math.Log10(float64(l.Count))
	for step := range steps {
		nines := last * float64(step) / steps
		nanoseconds := histogram.ValueAtPercentile(100 - 100*math.Pow(10, -nines))
		line.points = append(line.points, point{nines, max(l.Min, float64(nanoseconds)/1000)})
	}
	line.points = append(line.points, point{last, l.Max})
	return line, nil
}

func secondsAxis(_, high float64) axis {
	return linearAxis(high, func(seconds float64) string { return fmt.Sprintf("%.6g s", seconds) })
}

func rateAxis(_, high float64) axis {
	return linearAxis(high, func(rate float64) string {
		switch {
		case rate >= 1e6:
			return fmt.Sprintf("%.3gM", rate/1e6)
		case rate >= 1e3:
			return fmt.Sprintf("%.3gk", rate/1e3)
		}
		return fmt.Sprintf("%.3g", rate)
	})
}

func percentileAxis(_, high float64) axis {
	a := axis{position: func(nines float64) float64 { return nines }}
	for nines := range max(int(math.Ceil(high)), 1) + 1 {
		percent := strconv.FormatFloat(100-100*math.Pow(10, -float64(nines)), 'f', max(nines-2, 0), 64)
		a.ticks = append(a.ticks, tick{float64(nines), percent + "%"})
	}
	return a
}

func latencyAxis(low, high float64) axis {
	a := axis{position: func(microseconds float64) float64 { return math.Log10(max(microseconds, 1)) }}
	first := int(a.position(low))
	for power := first; power <= max(int(math.Ceil(a.position(high))), first+1); power++ {
		a.ticks = append(a.ticks, tick{math.Pow10(power), span(math.Pow10(power))})
	}
	return a
}
