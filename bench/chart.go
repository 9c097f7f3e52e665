package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The plot's edges, in the units of the view box in report.html.
const (
	plotLeft, plotRight = 64.0, 612.0
	plotTop, plotBottom = 12.0, 292.0

	// maxDots is the most points that a line marks one by one.
	maxDots = 40
)

type point struct{ X, Y float64 }

type series struct {
	run    int
	dashed bool
	points []point
}

type tick struct {
	At    float64
	Label string
}

// axis runs from its first tick to its last.
type axis struct {
	position func(value float64) float64
	ticks    []tick
}

// linearAxis starts at zero and has about five round steps.
func linearAxis(high float64, label func(float64) string) axis {
	high = max(high, 0.001)
	step := math.Pow10(int(math.Floor(math.Log10(high / 5))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if high/(step*factor) <= 6.5 {
			step *= factor
			break
		}
	}
	a := axis{position: func(value float64) float64 { return value }}
	// A hair over the last step is not worth another.
	for i := range int(math.Ceil(high/step-0.05)) + 1 {
		a.ticks = append(a.ticks, tick{float64(i) * step, label(float64(i) * step)})
	}
	return a
}

func (a axis) place(value, from, to float64) float64 {
	low, high := a.position(a.ticks[0].At), a.position(a.ticks[len(a.ticks)-1].At)
	return math.Round(10*(from+(to-from)*(a.position(value)-low)/(high-low))) / 10
}

func (a axis) placeTicks(from, to float64) (placed []tick) {
	for _, t := range a.ticks {
		placed = append(placed, tick{a.place(t.At, from, to), t.Label})
	}
	return placed
}

// chart is ready to draw: all its numbers are places in the view box.
type chart struct {
	Title, Caption string
	XTicks, YTicks []tick
	Lines          []line
}

type line struct {
	Run    int
	Dashed bool
	Points string
	Dots   []point
}

func newChart(title, caption string, all []series, xAxis, yAxis func(low, high float64) axis) chart {
	c := chart{Title: title, Caption: caption}
	var xs, ys []float64
	for _, s := range all {
		for _, p := range s.points {
			xs, ys = append(xs, p.X), append(ys, p.Y)
		}
	}
	if len(xs) == 0 {
		return c
	}
	x, y := xAxis(slices.Min(xs), slices.Max(xs)), yAxis(slices.Min(ys), slices.Max(ys))
	c.XTicks, c.YTicks = x.placeTicks(plotLeft, plotRight), y.placeTicks(plotBottom, plotTop)
	for _, s := range all {
		drawn := line{Run: s.run, Dashed: s.dashed}
		var path strings.Builder
		for _, p := range s.points {
			p = point{x.place(p.X, plotLeft, plotRight), y.place(p.Y, plotBottom, plotTop)}
			fmt.Fprintf(&path, "%g,%g ", p.X, p.Y)
			if len(s.points) <= maxDots {
				drawn.Dots = append(drawn.Dots, p)
			}
		}
		drawn.Points = path.String()
		c.Lines = append(c.Lines, drawn)
	}
	return c
}
