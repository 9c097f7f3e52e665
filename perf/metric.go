package perf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Metric names a figure and its unit.
type Metric string

// The metrics.
const (
	Rate          Metric = "per_second"
	FillRate      Metric = "fill_per_second"
	DrainRate     Metric = "drain_per_second"
	ChurnRate     Metric = "churn_per_second"
	P50           Metric = "p50_us"
	P99           Metric = "p99_us"
	Worst         Metric = "worst_us"
	CPUPerMessage Metric = "cpu_ns_per_message"
	Memory        Metric = "anonymous_bytes"
	IdleCPU       Metric = "idle_cpu_percent"
	StartTime     Metric = "start_ms"
)

// Figures are what one run measured, or the medians of several. What was not measured is absent.
type Figures map[Metric]float64

func (m Metric) higherIsBetter() bool { return slices.Contains(MeasureRate.headline(), m) }

func (m Metric) label() string {
	return map[Metric]string{
		Rate: "messages/s", FillRate: "filling/s", DrainRate: "draining/s", ChurnRate: "cycles/s",
		P50: "p50", P99: "p99", Worst: "worst", CPUPerMessage: "CPU/message", Memory: "memory", IdleCPU: "idle CPU", StartTime: "start",
	}[m]
}

func (m Metric) format(value float64) string {
	switch m {
	case P50, P99, Worst:
		return formatNanoseconds(value * 1e3)
	case StartTime:
		return formatNanoseconds(value * 1e6)
	case CPUPerMessage:
		return formatNanoseconds(value)
	case Memory:
		return threeDigits(value/(1<<20)) + " MiB"
	case IdleCPU:
		return fmt.Sprintf("%.2f%%", value)
	}
	return scaled(value, "", "k", "M")
}

func formatNanoseconds(value float64) string { return scaled(value, " ns", " µs", " ms", " s") }

// scaled picks among units that are each a thousand times the one before.
func scaled(value float64, units ...string) string {
	for len(units) > 1 && value >= 999.5 {
		value, units = value/1000, units[1:]
	}
	return threeDigits(value) + units[0]
}

func threeDigits(value float64) string {
	const mostDecimals = 4
	decimals := 0
	for decimals < mostDecimals && value != 0 && value*math.Pow10(decimals) < 99.95 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// headline returns the metrics that a measure is for.
func (m Measure) headline() []Metric {
	return map[Measure][]Metric{
		MeasureRate:    {Rate, FillRate, DrainRate, ChurnRate},
		MeasureLatency: {P50, P99, Worst},
		MeasureIdle:    {Memory, IdleCPU},
		MeasureStart:   {StartTime},
	}[m]
}

func (f Figures) describe(metrics ...Metric) string {
	var parts []string
	for _, metric := range metrics {
		if value, measured := f[metric]; measured {
			parts = append(parts, metric.format(value)+" "+metric.label())
		}
	}
	return strings.Join(parts, ", ")
}
