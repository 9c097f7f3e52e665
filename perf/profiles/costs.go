package profiles

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
)

const shardLabel = "shard"

// costs is one profile added up. Values are per second profiled, so that captures of different
// lengths compare.
type costs struct {
	measure    profile.ValueType
	total      float64
	own        map[string]float64 // by function
	cumulative map[string]float64 // by function, with all that it calls
	byShard    map[string]float64 // the empty key is what ran outside the shards
}

func readCosts(path string) (*costs, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := profile.ParseData(data)
	if err != nil || len(parsed.SampleType) == 0 {
		return nil, fmt.Errorf("%s is not a pprof profile", path)
	}
	index, err := parsed.SampleIndexByName("")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	seconds := cmp.Or(time.Duration(parsed.DurationNanos).Seconds(), 1)
	c := &costs{measure: profile.ValueType{Type: parsed.SampleType[index].Type, Unit: parsed.SampleType[index].Unit},
		own: map[string]float64{}, cumulative: map[string]float64{}, byShard: map[string]float64{}}
	for _, sample := range parsed.Sample {
		if value := float64(sample.Value[index]) / seconds; value > 0 { // Go's deltas can dip below zero
			c.add(sample, value)
		}
	}
	return c, nil
}

func (c *costs) add(sample *profile.Sample, value float64) {
	var stack []string // innermost first
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if c.isWaiting() && strings.HasPrefix(line.Function.Name, "net/http/pprof.") {
				return // a profile's request, waiting out its period
			}
			stack = append(stack, shortName(line.Function.Name))
		}
	}
	if len(stack) == 0 {
		return
	}
	shard := ""
	if labels := sample.Label[shardLabel]; len(labels) > 0 {
		shard = labels[0]
	}
	c.total += value
	c.byShard[shard] += value
	c.own[c.blame(stack)] += value
	slices.Sort(stack) // a recursive function counts once
	for _, function := range slices.Compact(stack) {
		c.cumulative[function] += value
	}
}

func (c *costs) isWaiting() bool { return c.measure.Type == "delay" }

// shortName drops a function's type arguments and the folders above its package.
func shortName(function string) string {
	if first, last := strings.Index(function, "["), strings.LastIndex(function, "]"); 0 <= first && first < last {
		function = function[:first] + function[last+1:]
	}
	return function[strings.LastIndex(function, "/")+1:]
}

// blame picks the innermost function. For a wait that is always the runtime's, so it picks the caller.
func (c *costs) blame(stack []string) string {
	if !c.isWaiting() {
		return stack[0]
	}
	return stack[max(0, slices.IndexFunc(stack, func(function string) bool {
		pkg, _, _ := strings.Cut(function, ".")
		return pkg != "runtime" && pkg != "sync"
	}))]
}

func (c *costs) format(value float64) string {
	switch c.measure.Unit {
	case "nanoseconds":
		return fmt.Sprintf("%.1f ms/s", value/1e6)
	case "bytes":
		return fmt.Sprintf("%.1f KiB/s", value/(1<<10))
	}
	return fmt.Sprintf("%.1f/s", value)
}

func (c *costs) share(value float64) string { return fmt.Sprintf("%.1f%%", 100*value/c.total) }

// largest returns the keys of the values that are furthest from zero.
func largest(values map[string]float64, count int) []string {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(math.Abs(values[b]), math.Abs(values[a])), cmp.Compare(a, b))
	})
	keys = slices.DeleteFunc(keys, func(key string) bool { return values[key] == 0 })
	return keys[:min(count, len(keys))]
}
